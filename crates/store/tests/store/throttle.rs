use std::time::Duration;

use futures_util::future::join_all;
use oacp_protocol::Timestamp;
use oacp_store::{Limit, Store};

use crate::fixtures::store;

const SLIDING: Limit = Limit { name: "sliding", attempts: 2, window: Duration::from_secs(100), locks: false };
const LOCKING: Limit = Limit { name: "locking", locks: true, ..SLIDING };
const ADDRESS: &str = "192.0.2.1";

/// The seconds to wait. The clock starts in 2100, so that no record expires by the real one.
async fn knock(store: &Store, limit: Limit, address: &str, second: u64) -> Option<u64> {
    let now = Timestamp(4_102_444_800_000) + Duration::from_secs(second);
    store.attempt(limit, address.parse().unwrap(), now).await.unwrap().map(|wait| wait.as_secs())
}

#[tokio::test]
async fn attempts_age_out_one_by_one_unless_the_limit_locks() {
    let (store, _database) = store().await;
    let steps = [(0, None, None), (60, None, None), (70, Some(30), Some(90)), (100, None, Some(60)), (160, None, None)];
    for (second, sliding, locking) in steps {
        assert_eq!(knock(&store, SLIDING, ADDRESS, second).await, sliding, "at {second}");
        assert_eq!(knock(&store, LOCKING, ADDRESS, second).await, locking, "at {second}");
    }
}

#[tokio::test]
async fn one_client_is_an_ipv4_address_in_any_spelling_or_an_ipv6_network() {
    let (store, _database) = store().await;
    for (first, same, other) in
        [(ADDRESS, "::ffff:192.0.2.1", "192.0.2.2"), ("2001:db8::1", "2001:db8::2", "2001:db8:0:1::1")]
    {
        join_all([first, same].map(|address| knock(&store, SLIDING, address, 0))).await;
        assert_eq!(knock(&store, SLIDING, first, 0).await, Some(100));
        assert_eq!(knock(&store, SLIDING, other, 0).await, None);
    }
}

#[tokio::test]
async fn a_burst_gets_no_more_than_the_limit_until_forgiven_restart_or_not() {
    let (store, database) = store().await;
    let waits = join_all((0..20).map(|_| knock(&store, LOCKING, ADDRESS, 0))).await;
    assert_eq!(waits.iter().filter(|wait| wait.is_none()).count(), 2);
    store.close().await;
    let store = database.open().await;
    assert_eq!(knock(&store, LOCKING, ADDRESS, 1).await, Some(99));
    store.forgive(LOCKING, ADDRESS.parse().unwrap()).await.unwrap();
    assert_eq!(knock(&store, LOCKING, ADDRESS, 1).await, None);
}
