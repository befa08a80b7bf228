//! Tool calls that wait for the operator.

use axum::Extension;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use oacp_agents::{Answered, Verdict};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::http::audit::Outcome;
use crate::http::error::{ApiError, Result};
use crate::http::front::Visitor;
use crate::http::input::{Json, Path};
use crate::http::output::Time;
use crate::http::shapes::Items;
use crate::http::{Routes, Shared};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(pending)).routes(routes!(decide)).routes(routes!(decisions))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Approval {
    id: String,
    /// The call in one line.
    title: String,
    tool: String,
    #[schema(value_type = Object)]
    arguments: oacp_protocol::Json,
    /// The same, for readers that would round its numbers.
    arguments_text: String,
    requested_by: String,
    task_id: Option<String>,
    expires_at: Time,
}

impl From<oacp_agents::Approval> for Approval {
    fn from(request: oacp_agents::Approval) -> Self {
        Self {
            title: request.title(),
            id: request.id,
            tool: request.tool,
            arguments_text: request.arguments.get().to_owned(),
            arguments: request.arguments,
            requested_by: request.requested_by,
            task_id: request.task_id,
            expires_at: Time(request.expires_at),
        }
    }
}

#[derive(Serialize, ToSchema)]
struct Decision {
    request: Approval,
    /// `approved`, `denied`, `expired` or `withdrawn`.
    #[schema(value_type = String)]
    verdict: Verdict,
    by: Option<String>,
    /// Why it was withdrawn.
    reason: Option<String>,
    at: Time,
}

impl From<oacp_agents::Decision> for Decision {
    fn from(decision: oacp_agents::Decision) -> Self {
        Self {
            request: decision.request.into(),
            verdict: decision.verdict,
            by: decision.by,
            reason: decision.reason,
            at: Time(decision.at),
        }
    }
}

/// List the calls that wait for approval
#[utoipa::path(get, path = "/approvals", responses((status = OK, body = Items<Approval>)))]
async fn pending(State(app): Shared) -> Result<axum::Json<Items<Approval>>> {
    Ok(axum::Json(Items { items: app.approvals.pending().await?.into_iter().map(Into::into).collect() }))
}

#[derive(Deserialize, ToSchema)]
struct Answer {
    approve: bool,
}

/// Approve or deny a call
#[utoipa::path(post, path = "/approvals/{id}", request_body = Answer, responses((status = OK, body = Decision)))]
async fn decide(
    State(app): Shared,
    visitor: Visitor,
    Path(id): Path<String>,
    Json(answer): Json<Answer>,
) -> Result<impl IntoResponse> {
    let answered = match answer.approve {
        true => app.approvals.approve(&id, visitor.name()).await?,
        false => app.approvals.deny(&id, visitor.name()).await?,
    };
    let decision = match answered {
        Answered::Taken(decision) => decision,
        Answered::Late(ended) => {
            let why = format!("too late: {} {}", ended.request.title(), ended.outcome());
            return Err(ApiError::new(StatusCode::NOT_FOUND, "NOT_FOUND", why));
        }
        Answered::Unknown => return Err(ApiError::not_found("request: its id is wrong, or it timed out")),
    };
    let outcome = Outcome(format!("{} {}", if answer.approve { "approved" } else { "denied" }, decision.request.tool));
    Ok((Extension(outcome), axum::Json(Decision::from(decision))))
}

/// List how the newest requests ended
#[utoipa::path(get, path = "/decisions", responses((status = OK, body = Items<Decision>)))]
async fn decisions(State(app): Shared) -> Result<axum::Json<Items<Decision>>> {
    Ok(axum::Json(Items { items: app.approvals.decisions(100).await?.into_iter().map(Into::into).collect() }))
}
