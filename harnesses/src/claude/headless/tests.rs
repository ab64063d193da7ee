use serde_json::json;

use super::Turns;
use crate::headless::tests::{hear, is_never_left_or_approved};
use crate::headless::{End, Protocol};

#[test]
fn odd_requests_are_declined() {
    for request in [
        json!({"subtype": "can_use_tool", "tool_name": "Edit", "input": {"file_path": "a", "new_string": "b"}}),
        json!({"subtype": "can_use_tool", "tool_name": "AskUserQuestion", "input": {"questions": [{"question": "a"}]}}),
        json!({"subtype": "elicitation", "mcp_server_name": "s", "message": "m", "requested_schema": {"properties": {}}}),
        json!({"subtype": "from_a_later_version"}),
    ] {
        let line = json!({"type": "control_request", "request_id": "r", "request": request});
        is_never_left_or_approved(Turns::default, &line, "request");
    }
}

#[test]
fn a_limit_tells_its_reset() {
    let mut turns = Turns::default();
    let limit = json!({"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": 1800000000}});
    let result = json!({"type": "result", "is_error": true, "api_error_status": 429, "result": "Spent"});
    hear(&mut turns, &[limit, result]);
    assert_eq!(turns.take_end(), Some(End::Limit("Spent (resets at 2027-01-15T08:00:00Z)".to_owned())));
}
