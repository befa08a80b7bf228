//! The panel's stream of changes.

use crate::support::*;

#[tokio::test]
async fn each_change_names_what_changed() {
    let (oacp, mock) = (Oacp::start().await, Mock::echo());
    let mut events = oacp.panel().get("/events").events().await;
    let id = oacp.add(&mock.card_url()).await;
    assert_eq!(events.find(|event| event.name == "agent").await.data["id"], id);
    let task = oacp.send(&id, "hi").await;
    assert_eq!(events.find(|event| event.data["state"] == "completed").await.data["id"], task["id"]);
    oacp.panel().delete(&task_path(&task, "")).await.is(204);
    assert_eq!(events.find(|event| event.data["gone"] == true).await.data["id"], task["id"]);
}

#[tokio::test]
async fn a_reader_resumes_where_it_left_off_also_across_a_restart() {
    let mock = Mock::echo();
    let (mut oacp, id) = Oacp::knowing(&mock).await;
    let mut events = oacp.panel().get("/events").events().await;
    oacp.send(&id, "seen").await;
    let last = events.find(|event| event.data["state"] == "completed").await;
    let missed = oacp.send(&id, "missed").await;
    for restarts in [false, true] {
        if restarts {
            oacp.restart().await;
        }
        let mut resumed = oacp.panel().get("/events").header("last-event-id", &last.id).events().await;
        let first = resumed.next().await.unwrap();
        assert!(first.data["id"] == missed["id"] || (restarts && first.name == "reload"), "{first:?}");
    }
}

#[tokio::test]
async fn a_place_that_is_not_known_gets_a_reload() {
    let oacp = Oacp::start().await;
    for id in ["999999", "-1", "nonsense"] {
        let mut events = oacp.panel().get("/events").header("last-event-id", id).events().await;
        assert_eq!(events.next().await.unwrap().name, "reload");
    }
}
