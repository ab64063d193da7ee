use proptest::prelude::*;

use super::mask;

const RANDOM: &str = "q7Lm2Xv9Rt4Kp8Wz3Nc6Yb1Hd5Fg0JsAe";

#[test]
fn secrets_are_hidden_and_their_surroundings_kept() {
    for (before, secret, after) in [
        ("use ", format!("sk-ant-api03-{RANDOM}"), " now"),
        ("\\n", format!("ghp_{RANDOM}"), "."),
        ("(", format!("xoxb-1234-{RANDOM}"), ")"),
        ("id ", format!("AKIA{}", "QWERTYUIOPASDFGH"), ""),
        ("", format!("eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}"), "."),
        ("Authorization: Bearer ", RANDOM.to_owned(), "\n"),
        ("postgres://app:", "hunter".to_owned(), "@db/app"),
        ("DB_PASSWORD=", "letmein".to_owned(), " psql"),
        ("password: ", "hunter22".to_owned(), "\n"),
        ("{\"api_key\": \"", RANDOM.to_owned(), "\"}"),
        ("POSTGRES_PASSWORD: ", "supersecretpw".to_owned(), "\n"),
        ("password = \"", "correct horse battery".to_owned(), "\" # old"),
        ("PASSWORD=", "$ecret123!".to_owned(), ""),
        ("SECRET_KEY_BASE=", RANDOM.to_owned(), ""),
        ("client-key-data: ", RANDOM.to_owned(), ""),
        ("os.environ[\"API_KEY\"] = \"", RANDOM.to_owned(), "\""),
        ("API_KEY: str = '", RANDOM.to_owned(), "'"),
        ("gh login --token ", RANDOM.to_owned(), " -v"),
        ("curl -s -u admin:", "letmein".to_owned(), " localhost"),
        ("authorization: basic ", RANDOM.to_owned(), ""),
        ("https://hooks.slack.com/services/", format!("T0/B0/{RANDOM}"), ""),
        ("mysql://u:", "ab/cd1234".to_owned(), "@h"),
        ("?next=k%3D", format!("sk-{RANDOM}"), "&x"),
        ("aws_secret_access_key = ", format!("{RANDOM}/K7+b"), "\n"),
        ("-----BEGIN RSA PRIVATE KEY-----", format!("\n{RANDOM}\n{RANDOM}\n"), "-----END RSA PRIVATE KEY-----\nok"),
        ("-----BEGIN OPENSSH PRIVATE KEY-----", format!("\n{RANDOM}"), ""),
    ] {
        assert_eq!(mask(&format!("{before}{secret}{after}")), format!("{before}[masked]{after}"));
    }
}

#[test]
fn code_and_prose_are_left_alone() {
    for text in [
        "task-runner-with-a-very-long-name and sk-learn-is-not-a-key-at-all",
        "password = self.password_from_keyring",
        "token = tokenizer.next_token(position12)",
        "next_token: Optional[TokenInformation]",
        "if token == expected_closing_token:",
        "API_KEY=$OPENAI_API_KEY_FOR_TESTS",
        "https://example.com:8080/a@b",
        "npm_config_registry_mirror_of_the_company",
        "it starts with -----BEGIN PRIVATE KEY----- and goes on",
        "docker run -u 1000:1000 --password-stdin",
        "cache_key = '5f2c9e81b7a04d36c1e8f97a2b3d4c5e6f708192'",
        "tests/a.py::test_token PASSED: everything",
        "ssh://host:22/a@b",
        "commit 5f2c9e81b7a04d36c1e8f97a2b3d4c5e6f708192",
    ] {
        assert_eq!(mask(text), text);
    }
}

#[test]
fn colour_codes_are_dropped_and_hide_no_secret() {
    assert_eq!(mask(&format!("\x1b[01;31m\x1b[Ksk-ant\x1b[m-{RANDOM} \x1b]0;title\x07ok")), "[masked] ok");
    assert_eq!(mask(r"\u001b[32mgreen\u001b[0m \u001b"), r"green \u001b");
}

proptest! {
    #![proptest_config(crate::tests::seeded(512))]

    #[test]
    fn a_key_is_hidden_whatever_surrounds_it(
        before in "(sk-|://|é|@|:|=|\"| |OKEN|eyJ|\\.|-----BEGIN |PRIVATE KEY|-----|a1|key|PASS|--|\\\\|curl -u |\x1b){0,12}",
        after in "\\PC{0,20}",
    ) {
        let text = format!("{before} ghp_{RANDOM} {after}");
        prop_assert!(!mask(&text).contains(RANDOM));
    }
}
