//! Files from tasks. They leave only as downloads, and their sender's word on their type counts for nothing.

use axum::extract::State;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::IntoResponse;
use oacp_protocol::text::excerpt;
use oacp_protocol::{File, Shape};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::http::Shared;
use crate::http::error::{ApiError, Result};
use crate::http::input::Path;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

/// The media type of a file, if its first bytes show a raster image.
pub(super) fn raster_type(file: &File) -> Option<&'static str> {
    match file.head().as_slice() {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P'] => Some("image/webp"),
        _ => None,
    }
}

/// Download a file that a transcript names
#[utoipa::path(get, path = "/tasks/{id}/files/{block}/{part}", responses((status = OK, content_type = "*/*")))]
pub async fn download(State(app): Shared, Path(place): Path<(String, usize, usize)>) -> Result<impl IntoResponse> {
    let (id, block, index) = place;
    let handle = app.ledger.open(&id).await?;
    let task = handle.read().await?;
    let item = task.tracked.transcript().get(block).and_then(|passage| passage.items().into_iter().nth(index));
    attachment(item.and_then(|item| if let Shape::File(file) = item.shape { Some(file) } else { None }))
}

/// Download a file of a task's answer
#[utoipa::path(get, path = "/tasks/{id}/files/{number}", responses((status = OK, content_type = "*/*")))]
pub async fn answer_file(State(app): Shared, Path((id, number)): Path<(String, usize)>) -> Result<impl IntoResponse> {
    let handle = app.ledger.open(&id).await?;
    let task = handle.read().await?;
    attachment(task.tracked.answer().files().nth(number))
}

fn attachment(file: Option<File>) -> Result<impl IntoResponse + use<>> {
    let file = file.filter(|file| file.url().is_none()).ok_or_else(|| ApiError::not_found("file"))?;
    let bytes =
        file.bytes().ok_or_else(|| ApiError::conflict("the agent sent this file as text that is not base64"))?;
    let name = excerpt(file.name.unwrap_or("file"), 200).replace(['/', '\\'], "_");
    let headers = [
        (CONTENT_TYPE, raster_type(&file).unwrap_or("application/octet-stream").to_owned()),
        (CONTENT_DISPOSITION, format!("attachment; filename*=UTF-8''{}", utf8_percent_encode(&name, ESCAPED))),
        (CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'".to_owned()),
    ];
    Ok((headers, bytes))
}
