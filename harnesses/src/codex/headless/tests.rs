use serde_json::{Value, json};

use super::Turns;
use crate::headless::tests::{hear, is_never_left_or_approved};
use crate::headless::{Out, Protocol};

fn new() -> Turns {
    Turns::new("T".to_owned(), json!({}))
}

fn turn(method: &str) -> Value {
    json!({"method": method, "params": {"threadId": "T", "turn": {"id": "U", "status": "completed"}}})
}

#[test]
fn odd_requests_are_declined() {
    for (method, params) in [
        ("item/commandExecution/requestApproval", json!({"command": "ls", "networkApprovalContext": {"host": "h"}})),
        ("item/fileChange/requestApproval", json!({"itemId": "never started"})),
        ("item/permissions/requestApproval", json!({"permissions": {"network": {"enabled": true}}})),
        ("item/tool/requestUserInput", json!({"questions": [{"id": "a", "question": "b"}]})),
        ("mcpServer/elicitation/request", json!({"serverName": "s", "message": "m", "requestedSchema": {}})),
        ("from/a/later/version", json!({})),
    ] {
        is_never_left_or_approved(new, &json!({"id": 0, "method": method, "params": params}), "params");
    }
}

/// These moments are too brief to hit at will with the real program.
#[test]
fn a_steer_that_a_turn_refuses_drops_or_leaves_unanswered_starts_another() {
    for fate in ["refused", "dropped", "unanswered"] {
        let (mut turns, mut out) = (new(), Out::default());
        turns.send(&["first".to_owned()], &mut out);
        hear(&mut turns, &[json!({"id": "turn/start", "result": {"turn": {"id": "U"}}}), turn("turn/started")]);
        turns.send(&["second".to_owned()], &mut out);
        let steer = &out.messages[1]["params"];
        let accepted = json!({"id": "turn/steer", "result": {}});
        let item = json!({"type": "userMessage", "clientId": steer["clientUserMessageId"]});
        let (heard, input) = match fate {
            "refused" => (vec![json!({"id": "turn/steer", "error": {"message": "too late"}})], &steer["input"]),
            "dropped" => (vec![accepted], &steer["input"]),
            _ => (
                vec![accepted, json!({"method": "item/started", "params": {"threadId": "T", "item": item}})],
                &json!([]),
            ),
        };
        assert!(hear(&mut turns, &heard).messages.is_empty());
        let start = hear(&mut turns, &[turn("turn/completed")]).messages.remove(0);
        assert_eq!((&start["method"], &start["params"]["input"]), (&json!("turn/start"), input));
        assert_eq!(turns.take_end(), None);
    }
}
