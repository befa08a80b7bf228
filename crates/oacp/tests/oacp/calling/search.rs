//! Listing and searching agents.

use crate::support::*;

async fn names(oacp: &Oacp, query: &[(&str, &str)]) -> String {
    let found = oacp.anonymous().all("/v1/agents", query).await;
    let mut names = found.each("name");
    names.sort_unstable();
    names.join(" ")
}

#[tokio::test]
async fn a_summary_is_closed_and_lists_each_tag_once() {
    let (oacp, mock) = (Oacp::start().await, Mock::empty());
    let skills = json!([{"id": "b", "name": "B", "tags": ["z", "a"]}, {"id": "a", "name": "A", "tags": ["a", "m"]}]);
    oacp.register(&mock.shelve("one", json!({"description": null, "skills": skills}))).await.is(201);
    let page =
        oacp.anonymous().get("/v1/agents?q=&skill=&tag=&status=&changedSince=&full=&limit=&cursor=").await.is(200);
    page.assert(json!({"items": [{"description": "", "skills": ["b", "a"], "tags": ["z", "a", "m"]}]}));
    assert_eq!(page.key_names(), "items nextCursor");
    let keys = "cardHash checkedAt description failures id lastOkAt name skills status tags url";
    assert_eq!(page["items"][0].key_names(), keys);
}

#[tokio::test]
async fn text_is_a_literal_in_one_field_and_filters_are_anded() {
    let (oacp, mock) = (Oacp::start().await, Mock::empty());
    for (name, description, skill, tag) in
        [("alpha", "100% Straße", "翻译", "Ops"), ("beta", "a_b (x+)", "ΟΔΟΣ", "ops"), ("gamma", "Привет", "翻", "ops")]
    {
        let skills = json!([{"id": format!("{name}-id"), "name": skill, "description": "why", "tags": [tag]}]);
        oacp.register(&mock.shelve(name, json!({"description": description, "skills": skills}))).await.is(201);
    }
    let texts = [("%", "alpha"), ("_", "beta"), ("(X+", "beta"), ("STRASSE", "alpha"), ("οδοσ", "beta")];
    let more = [("пРИ", "gamma"), ("翻", "alpha gamma"), ("WHY", "alpha beta gamma"), ("alpha 100", ""), ("-id", "")];
    for (q, expected) in texts.into_iter().chain(more) {
        assert_eq!(names(&oacp, &[("q", q)]).await, expected, "{q}");
    }
    assert_eq!(names(&oacp, &[("q", &"翻".repeat(200))]).await, "");
    assert_eq!(names(&oacp, &[("tag", "ops")]).await, "beta gamma");
    assert_eq!(names(&oacp, &[("tag", "ops"), ("q", "翻"), ("status", "ok")]).await, "gamma");
    assert_eq!(names(&oacp, &[("skill", "beta-id")]).await, "beta");
    assert_eq!(names(&oacp, &[("skill", "beta")]).await, "");
    assert_eq!(names(&oacp, &[("status", "down")]).await, "");
}

#[tokio::test]
async fn changed_since_takes_any_offset_and_includes_its_own_second() {
    let mock = Mock::echo();
    let (oacp, id) = Oacp::knowing(&mock).await;
    oacp.register(&mock.shelve("steady", json!({}))).await.is(201);
    mock.set_card(json!({"version": "2"}));
    let at = oacp.probe(&id).await["changedAt"].str().to_owned();
    let zoned = |zone| at.replace('Z', zone);
    for since in [at.clone(), zoned("+00:00"), zoned(" 01:00"), at.replace('T', " "), at.to_lowercase()] {
        assert_eq!(names(&oacp, &[("changedSince", &since)]).await, "mock", "{since}");
    }
    for since in [zoned(".5Z"), zoned("-01:00")] {
        assert_eq!(names(&oacp, &[("changedSince", &since)]).await, "", "{since}");
    }
}

#[tokio::test]
async fn pages_run_newest_first_then_by_id_and_a_cursor_outlives_its_row() {
    let (oacp, mock) = (Oacp::start().await, Mock::empty());
    for number in 0..25 {
        oacp.register(&mock.shelve(&format!("n{number}"), json!({}))).await.is(201);
    }
    let http = oacp.anonymous();
    let all = http.all("/v1/agents", &[("full", "true"), ("limit", "7")]).await;
    let place = |record: &Value| (std::cmp::Reverse(record["firstSeenAt"].to_string()), record["id"].to_string());
    assert!(all.list().len() == 25 && all.list().is_sorted_by_key(place));
    assert!(http.get("/v1/agents?limit=25").await.is(200)["nextCursor"].is_null());

    let first = http.get("/v1/agents").await.is(200);
    assert_eq!(first["items"].each("id"), all.each("id")[..20]);
    oacp.panel().delete(&agent_path(all[19]["id"].str(), "")).await.is(204);
    let rest = http.get("/v1/agents").query(&[("cursor", first["nextCursor"].str())]).await.is(200);
    assert_eq!(rest["items"].each("id"), all.each("id")[20..]);
}
