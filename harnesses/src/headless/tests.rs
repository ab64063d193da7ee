use serde_json::{Value, json};

use super::{Decision, Event, Form, Out, Protocol};

/// What a protocol tells and sends on hearing these.
pub fn hear(protocol: &mut impl Protocol, messages: &[Value]) -> Out {
    let mut out = Out::default();
    messages.iter().for_each(|message| protocol.hear(message.clone(), &mut out));
    out
}

/// However its member `part` is damaged, a request gets exactly one reply, and none that has a word of approval.
pub fn is_never_left_or_approved<P: Protocol>(new: impl Fn() -> P, request: &Value, part: &str) {
    let odd = json!([null, true, -1, 1e308, "", "\u{1b}", [], [1], [{}], {}]);
    let mut random = fastrand::Rng::with_seed(11);
    for _ in 0..500 {
        let mut damaged = request.clone();
        let mut place = &mut damaged[part];
        while random.u8(..5) > 0 && place.as_object().is_some_and(|members| !members.is_empty()) {
            let members: Vec<_> = place.as_object_mut().unwrap().values_mut().collect();
            place = random.choice(members).unwrap();
        }
        *place = random.choice(odd.as_array().unwrap()).unwrap().clone();

        let mut protocol = new();
        let mut out = hear(&mut protocol, std::slice::from_ref(&damaged));
        if let Some(Event::Asked { request: Some(id), .. }) = out.events.pop_front() {
            assert!(out.messages.is_empty(), "{damaged}");
            protocol.decide(&id, &Decision::Deny(String::new()), &mut out).unwrap();
            protocol.decide(&id, &Decision::Approve, &mut out).unwrap();
        }
        let [reply] = &out.messages[..] else { panic!("{damaged} got {:?}", out.messages) };
        assert!(["allow", "accept", "enabled"].iter().all(|word| !reply.to_string().contains(word)), "{damaged}");
    }
}

#[test]
fn a_form_is_filled_with_values_of_its_types() {
    let properties = json!({"a": {"type": "boolean"}, "b": {"type": "array", "items": {"enum": ["x", "y"]}},
        "c": {"type": "number"}, "d": {"type": "string"}});
    let schema = json!({"properties": properties, "required": ["c"]});
    let form: Form =
        serde_json::from_value(json!({"serverName": "s", "message": "m", "requestedSchema": schema})).unwrap();
    let reply = |answers: [&str; 4]| form.reply(&Decision::Answers(answers.map(str::to_owned).to_vec()));
    assert_eq!(reply(["Yes", "x, y", "1.5", ""]).unwrap()["content"], json!({"a": true, "b": ["x", "y"], "c": 1.5}));
    assert!(reply(["yes", "x", "", "z"]).is_err() && form.reply(&Decision::Approve).is_err());
}
