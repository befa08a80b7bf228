use oacp_protocol::{Json, Timestamp};
use oacp_store::{Delivery, Error, Store, TaskWrite};

use crate::fixtures::{plain_task, store};

fn delivery(queue: &str, body: &str) -> Delivery {
    Delivery::new(queue.into(), Json::of("target"), body.into())
}

async fn queues(store: &Store) -> Vec<(String, i64, i64)> {
    let heads = store.delivery_queues().await.unwrap();
    let mut heads: Vec<_> = heads.into_iter().map(|head| (head.queue, head.due_at.0, head.length)).collect();
    heads.sort();
    heads
}

#[tokio::test]
async fn a_queue_goes_out_in_order_and_waits_for_its_first() {
    let (store, _database) = store().await;
    let all = vec![delivery("q", "first"), delivery("r", "other"), delivery("q", "second")];
    store.write(|tx| Box::pin(tx.enqueue(all))).await.unwrap();

    let first = store.next_delivery("q").await.unwrap().unwrap();
    store.postpone_delivery(&first, Timestamp(7)).await.unwrap();
    assert_eq!(queues(&store).await, [("q".into(), 7, 2), ("r".into(), 0, 1)]);
    let again = store.next_delivery("q").await.unwrap().unwrap();
    assert_eq!((&*again.body, again.attempts, &again.target), ("first", 1, &Json::of("target")));

    store.finish_delivery(&again).await.unwrap();
    store.drop_deliveries("r").await.unwrap();
    assert_eq!(queues(&store).await, [("q".into(), 0, 1)]);
    assert_eq!(store.next_delivery("q").await.unwrap().unwrap().body, "second");
    assert!(store.next_delivery("r").await.unwrap().is_none());
}

#[tokio::test]
async fn deliveries_commit_with_their_task_or_not_at_all() {
    let (store, _database) = store().await;
    let write = |queue| TaskWrite { deliveries: vec![delivery(queue, "news")], ..plain_task("t") };
    store.write_task(write("kept")).await.unwrap();
    assert_eq!(store.write_task(write("lost")).await, Err(Error::Conflict));
    assert_eq!(queues(&store).await, [("kept".into(), 0, 1)]);
}

#[tokio::test]
async fn trimming_keeps_the_newest_and_the_one_being_tried() {
    let (store, _database) = store().await;
    let all = Vec::from(["tried", "dropped", "newer", "newest"].map(|body| delivery("q", body)));
    let tried = all[0].clone();
    store.write(|tx| Box::pin(tx.enqueue(all))).await.unwrap();
    store.postpone_delivery(&tried, Timestamp(7)).await.unwrap();
    for (keep, dropped) in [(9, 0), (2, 1)] {
        assert_eq!(store.write(move |tx| Box::pin(tx.trim_deliveries("q", keep))).await, Ok(dropped));
    }
    let left = store.write(|tx| Box::pin(tx.deliveries("q"))).await.unwrap();
    assert_eq!(Vec::from_iter(left.iter().map(|delivery| &delivery.body)), ["tried", "newer", "newest"]);
}
