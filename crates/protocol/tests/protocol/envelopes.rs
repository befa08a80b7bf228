use oacp_protocol::rpc::{self, Call};
use oacp_protocol::{Code, Dialect, Fault, Method};
use serde_json::json;

use crate::fixtures::json;

fn fault(body: impl ToString) -> Option<Fault> {
    rpc::fault(&json(&body.to_string()).value().object().unwrap())
}

#[test]
fn a_null_or_empty_error_is_no_error() {
    for error in [json!(null), json!(""), json!({}), json!(false)] {
        assert_eq!(fault(json!({"result": {}, "error": error})), None);
    }
}

#[test]
fn error_data_of_any_shape_leaves_the_code_and_message() {
    let cases = [
        (json!(null), "No"),
        (json!([]), "No"),
        (json!("a\nreason"), "No: a reason"),
        (json!({"field": "x"}), r#"No: {"field":"x"}"#),
        (json!([1, null]), "No: [1,null]"),
    ];
    for (data, message) in cases {
        let read = fault(json!({"error": {"code": -32602.0, "message": "No", "data": data}}));
        assert_eq!(read, Some(Fault::invalid(message)));
    }
    assert_eq!(fault(json!({"error": "It broke"})), Some(Fault::new(Code::INTERNAL, "It broke")));
    assert!(
        fault(json!({"error": {"message": "x".repeat(9999), "data": "y".repeat(9999)}})).unwrap().message.len() < 999
    );
}

#[test]
fn every_fault_survives_both_bindings() {
    for code in (-32009..=-32001).chain(-32603..=-32600).chain([-32700]) {
        let sent = Fault::new(Code(code), "Why");
        assert_eq!(fault(rpc::response(&json("1"), Err(&sent))).as_ref(), Some(&sent));
        assert_eq!(fault(sent.to_http().get()), Some(sent));
    }
    assert_eq!([Code::TASK_NOT_FOUND, Code::VERSION, Code(1)].map(Code::http_status), [404, 400, 500]);
}

#[test]
fn a_call_is_answered_under_its_id_as_written() {
    let call = Call::parse(br#"{"jsonrpc":"2.0","id":9007199254740993,"method":"GetTask"}"#).unwrap();
    assert_eq!((&*call.method, call.params().unwrap().members().count()), ("GetTask", 0));
    assert_eq!(rpc::response(&call.id, Ok(&json("{}"))), r#"{"jsonrpc":"2.0","id":9007199254740993,"result":{}}"#);
}

#[test]
fn a_bad_call_gets_its_code_and_the_id_if_there_is_one() {
    let cases = [
        ("{", "null", Code::PARSE),
        ("[]", "null", Code::INVALID_REQUEST),
        (r#"{"jsonrpc":"2.0","id":{},"method":"m"}"#, "null", Code::INVALID_REQUEST),
        (r#"{"jsonrpc":"1.0","id":1,"method":"m"}"#, "1", Code::INVALID_REQUEST),
        (r#"{"jsonrpc":"2.0","id":"x","method":5}"#, "\"x\"", Code::INVALID_REQUEST),
    ];
    for (body, id, code) in cases {
        let (answered_id, fault) = Call::parse(body.as_bytes()).unwrap_err();
        assert_eq!((answered_id.get(), fault.code), (id, code), "{body}");
    }
    let positional = rpc::request("1", "m", &json("[]"));
    assert_eq!(Call::parse(positional.as_bytes()).unwrap().params().unwrap_err().code, Code::INVALID_PARAMS);
}

#[test]
fn a_method_is_known_by_the_name_of_its_own_dialect_only() {
    use Method::*;
    for method in [Send, Stream, Get, List, Cancel, Subscribe, SetPush, GetPush, ListPush, DeletePush, ExtendedCard] {
        for dialect in [Dialect::V1, Dialect::V03] {
            assert_eq!(Method::from_name(method.name(dialect), dialect), Some(method));
            assert_eq!(Method::from_name(method.name(dialect), dialect.other()), None);
        }
    }
    let versions = ["1", " 1.0.1", "0.3.0", "0.2", "1.1", ""].map(Dialect::from_version);
    assert_eq!(versions, [Some(Dialect::V1), Some(Dialect::V1), Some(Dialect::V03), None, None, None]);
}
