//! The input is a caller's JSON-RPC request, read as each operation in both dialects.
#![no_main]

use oacp_protocol::rpc::{self, Call};
use oacp_protocol::{Decoder, Json, Method, Request, Style};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    use Method::*;
    let call = match Call::parse(input) {
        Ok(call) => call,
        Err((id, fault)) => return assert!(Json::parse(&rpc::response(&id, Err(&fault))).is_ok()),
    };
    let Ok(params) = call.params() else { return };
    for style in [Style::V1, Style::V03] {
        for method in [Send, Get, List, Cancel, SetPush, GetPush, ListPush, DeletePush] {
            let written = match Decoder::new(style).request(method, &params) {
                Ok(Request::Send(send)) => style.send(&send, None),
                Ok(Request::SetPush { task_id, config }) => style.push_config(&task_id, &config),
                _ => continue,
            };
            let again =
                Decoder::new(style).request(method, &written.value().object().expect("parameters are an object"));
            assert_eq!(again.map(|request| request.method()), Ok(method));
        }
    }
});
