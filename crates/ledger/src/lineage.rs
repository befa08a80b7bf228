//! Where a task stands in a chain of delegation, carried in W3C Trace Context headers.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lineage {
    trace: String,
    /// How many delegations led here.
    pub hops: u8,
}

impl Lineage {
    /// Two deployments that delegate to each other stop after this many.
    pub const MAX_HOPS: u8 = 8;

    pub fn from_headers(traceparent: Option<&str>, tracestate: Option<&str>) -> Option<Self> {
        let ours = tracestate.and_then(|state| state.split(',').find_map(|member| member.trim().strip_prefix("oacp=")));
        let hops = ours.map(|hops| hops.parse().unwrap_or(u8::MAX));
        let is_id = |id: &&str| id.len() == 32 && id.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'));
        let trace = traceparent.and_then(|parent| parent.split('-').nth(1)).filter(is_id);
        (trace.is_some() || hops.is_some())
            .then(|| Self { trace: trace.map_or_else(new_trace, str::to_owned), hops: hops.unwrap_or(0) })
    }

    /// The lineage of a task delegated from one with this lineage, unless that is a hop too many.
    pub fn after(parent: Option<&Self>) -> Option<Self> {
        let (trace, hops) = parent.map_or_else(|| (new_trace(), 0), |parent| (parent.trace.clone(), parent.hops));
        (hops < Self::MAX_HOPS).then(|| Self { trace, hops: hops + 1 })
    }

    pub(crate) fn headers(&self) -> [(&'static str, String); 2] {
        let span = rand::random::<u64>().max(1);
        [("traceparent", format!("00-{}-{span:016x}-01", self.trace)), ("tracestate", format!("oacp={}", self.hops))]
    }
}

fn new_trace() -> String {
    format!("{:032x}", rand::random::<u128>().max(1))
}
