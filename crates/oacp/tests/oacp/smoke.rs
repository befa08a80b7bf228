use crate::support::*;

#[tokio::test]
async fn a_task_goes_out_and_outlives_a_crash() {
    let mock = Mock::echo();
    let (mut oacp, id) = Oacp::knowing(&mock).await;
    let mut events = oacp.panel().get("/events").events().await;
    let task = oacp.send(&id, "hi").await;
    assert_eq!(events.find(|event| event.name == "task").await.data["id"], task["id"]);
    oacp.crash().await;
    oacp.task(&task).await.assert(json!({"state": "completed", "text": "echo: hi"}));
    assert_eq!(oacp.cli(&["send", "mock", "again"]).await.ok(), "echo: again\n");
    oacp.stop().await;
}
