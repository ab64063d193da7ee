//! The rarer requests.

use std::fs;
use std::process::Command;

use hansard_harnesses::headless::{Ask, Decision};
use hansard_tests::model::{Answer, Turn};
use hansard_tests::run;
use serde_json::json;

use super::stage::{replies, staged, with_both};
use super::talks::{approval, asked, obey};

with_both!(another_servers_tool_and_form_are_asked_about);

/// An MCP server whose one tool asks for a number, and returns the reply that it got.
const SERVER: &str = r#"
const say = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
let call;
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params, result } = JSON.parse(line);
  const requestedSchema = { type: "object", properties: { crates: { type: "integer" } }, required: ["crates"] };
  const serverInfo = { name: "shop", version: "1" };
  if (method == "initialize") say({ id, result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo } });
  else if (method == "tools/list") say({ id, result: { tools: [{ name: "order", inputSchema: { type: "object" } }] } });
  else if (method == "tools/call") {
    call = id;
    say({ id: "form", method: "elicitation/create", params: { message: "How many?", requestedSchema } });
  } else if (id == "form") say({ id: call, result: { content: [{ type: "text", text: JSON.stringify(result) }] } });
  else if (id !== undefined) say({ id, error: { code: -32601, message: "unknown" } });
});
"#;

fn rare(turn: &Turn) -> Answer {
    let tool = |name, input| Answer { tool: Some((name, input)), ..Answer::default() };
    match (turn.prompt.as_str(), turn.results.len()) {
        ("order", 0) if turn.model.starts_with("claude") => tool("mcp__shop__order", json!({"fruit": "sorbs"})),
        ("order", 0) => tool("exec", json!("text(await tools.mcp__shop__order({fruit: 'sorbs'}))")),
        ("plan", 0) => {
            // The request names the file that the plan has to be in.
            let path = turn.body.split([' ', '`']).find(|word| word.contains("/.claude/plans/")).unwrap();
            Answer::create(&path[..path.find(".md").unwrap() + 3], "Prune in March.")
        }
        ("plan", 1) => tool("ExitPlanMode", json!({})),
        ("widen", 0) => tool("request_permissions", json!({"permissions": {"network": {"enabled": true}}})),
        _ => obey(turn),
    }
}

fn another_servers_tool_and_form_are_asked_about(agent: &str) {
    staged(agent, rare, |stage| {
        let server = stage.home.join("shop.js");
        fs::write(&server, SERVER).unwrap();
        let scope = if stage.is_claude() { &["-s", "user"][..] } else { &[] };
        run(Command::new(agent).args(["mcp", "add"]).args(scope).args(["shop", "--", "node"]).arg(server)).success();

        for (decision, heard) in
            [(Decision::Answers(vec!["3".to_owned()]), "crates\":3"), (Decision::Deny(String::new()), "decline")]
        {
            let mut talk = stage.begin("order");
            let request = approval(talk.as_mut(), "sorbs");
            talk.decide(&request, &Decision::Approve).unwrap();
            let (request, ask) = asked(talk.as_mut());
            assert!(matches!(&ask, Ask::Questions(all) if all[0].text == "shop: How many? crates"), "{ask:?}");
            let request = request.unwrap();
            assert!(talk.decide(&request, &Decision::Answers(vec!["a few".to_owned()])).is_err());
            talk.decide(&request, &decision).unwrap();
            assert!(replies(talk.as_mut())[0].replace('\\', "").contains(heard));
        }
    });
}

#[test]
#[ignore = "needs the pinned claude on PATH, which .ci/run installs"]
fn claude_asks_to_approve_a_plan() {
    staged("claude", rare, |stage| {
        fs::write(stage.home.join(".claude/settings.json"), r#"{"permissions": {"defaultMode": "plan"}}"#).unwrap();
        let mut talk = stage.begin("plan");
        let request = approval(talk.as_mut(), "Prune in March.");
        talk.decide(&request, &Decision::Approve).unwrap();
        assert!(replies(talk.as_mut())[0].contains("approved"));
    });
}

#[test]
#[ignore = "needs the pinned codex on PATH, which .ci/run installs"]
fn codex_asks_for_more_permissions() {
    staged("codex", rare, |stage| {
        let path = stage.home.join(".codex/config.toml");
        let settings = fs::read_to_string(&path).unwrap();
        let own = "features.request_permissions_tool = true\ndeveloper_instructions = 'Wear gloves.'";
        fs::write(path, format!("{own}\n{settings}")).unwrap();
        for decision in [Decision::Deny(String::new()), Decision::Approve] {
            let mut talk = stage.begin("widen");
            let request = approval(talk.as_mut(), "network");
            talk.decide(&request, &decision).unwrap();
            assert_eq!(replies(talk.as_mut())[0].contains(r#""enabled":true"#), decision == Decision::Approve);
        }
        assert!(stage.last_request().contains(r"Wear gloves.\n\nMind the frost."));
    });
}
