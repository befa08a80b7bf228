//! What had to be forgiven in a card or on the wire, and how its author can mend it.

use serde::{Deserialize, Serialize};

use crate::json::{Json, object};
use crate::text::excerpt;

macro_rules! quirks {
    ($($name:ident: $problem:literal => $fix:literal,)*) => {
        /// A kind of departure from the specification.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum Quirk { $($name,)* }

        impl Quirk {
            fn advice(self) -> (&'static str, &'static str) {
                match self { $(Self::$name => ($problem, $fix),)* }
            }
        }
    };
}

quirks! {
    MissingField: "A required field is missing or empty" => "Add it; strict clients refuse the card without it.",
    WrongType: "A field has the wrong type" => "Use the type that the specification gives.",
    SnakeCase: "Keys are in snake_case" => "Write camelCase keys; with pydantic, dump with by_alias=True.",
    ByteOrderMark: "The card starts with a byte order mark" => "Save it as UTF-8 without one.",
    ModeName: "A mode is not a media type" => "Write a media type such as text/plain.",
    BindingName: "A binding has a name of its own" => "Write JSONRPC, HTTP+JSON or GRPC.",
    DuplicateSkill: "Two skills share an id" => "Give each skill its own id.",
    NoUsableInterface: "No interface is JSON-RPC or HTTP+JSON" => "Offer one of the two.",
    RelativeEndpoint: "The endpoint is not an absolute URL" => "Write the full URL that callers reach.",
    WildcardEndpoint: "The endpoint names the bind address" => "Advertise the address that callers reach.",
    LocalEndpoint: "The endpoint names a local address where the agent is not" => "Advertise the agent's real host and port.",
    InsecureEndpoint: "The card came over https but names http" => "Advertise https; behind a proxy, honour X-Forwarded-Proto.",
    RequiredExtension: "The agent requires an extension" => "Callers must name it in A2A-Extensions: add it to the connection.",
    Redirected: "The endpoint redirects" => "Put the final URL in the card, trailing slash included.",
    WrongDialect: "The wire speaks another version than was declared" => "Declare the version that the server implements.",
    WrongWrapping: "A result is wrapped as in the other version" => "1.0 wraps a result in task or message; 0.3 tags it with kind.",
    OldSpelling: "A field has its name from before 0.2" => "Write kind for type, and contextId for sessionId.",
    NullError: "A response has a null error beside its result" => "Leave the error member out.",
    EmptyId: "An id is missing or empty" => "Send the id, or leave an optional one out.",
    ErrorStatus: "A JSON-RPC error came with an HTTP error status" => "Answer JSON-RPC errors with HTTP 200.",
    BadTime: "A time is not RFC 3339 with a zone" => "Write times such as 2027-01-02T17:01:56Z.",
    StateName: "A task state is misspelled or unknown" => "Use the specification's state names.",
    UnknownPart: "A part has no text, file or data" => "Give each part exactly one kind of content.",
    NotAStream: "A streaming call was not answered with server-sent events" => "Answer with text/event-stream.",
    StreamingRefused: "The card offers streaming but the agent refuses it" => "Set capabilities.streaming to false, or implement it.",
    ImmediateRefused: "The agent refuses to return before the task ends" => "Support returnImmediately (in 0.3, blocking: false).",
    StreamCut: "A stream ended while its task was running" => "End a stream with a final or interrupted state.",
    NoGetTask: "The agent cannot be asked about a task" => "Implement GetTask.",
    ForgotTask: "The agent forgot an unfinished task" => "Keep tasks in a store that outlasts a restart.",
    BareStatus: "A status came with no task or update around it" => "Send it as the status of a status update.",
    MessagePerPiece: "An answer came in pieces, as many messages" => "Send one message, or stream an artifact with append.",
    ReplyLeftOpen: "A stream stayed open after its reply" => "Close the stream once the message is sent.",
    AnswerInProgress: "The answer came only in working states" => "Put the answer in an artifact, and stream it with append.",
    AnswerInHistory: "The answer is only in the task's history" => "Keep the answer in an artifact, also for GetTask.",
    ArtifactPerPiece: "Each piece of a text has an artifact id of its own" => "Keep one id, and set append on each later chunk.",
    QuestionInArtifact: "A question came as an artifact" => "Put the question in the status message.",
    FileInChunks: "A file came as several parts" => "Send one part with all its bytes, or a URL; most clients show several files.",
    DataUrl: "A file came as a data: URL" => "Send its bytes in the part.",
    NewTaskId: "A follow-up was answered under a new task id" => "Continue the task that the message names.",
    AppendToUnknown: "A chunk was appended to an artifact that did not exist" => "Send an artifact's first chunk without append.",
    NoReason: "A task failed with no reason given" => "Put the reason in the status message.",
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub quirk: Quirk,
    /// Where it was seen, or the value at fault.
    pub at: String,
}

impl Finding {
    pub fn message(&self) -> String {
        let problem = self.quirk.advice().0;
        if self.at.is_empty() { problem.to_owned() } else { format!("{problem}: {}", self.at) }
    }

    pub fn fix(&self) -> &'static str {
        self.quirk.advice().1
    }

    /// The form that the API and `oacp check` show.
    pub fn view(&self) -> Json {
        object().field("code", &self.quirk).field("message", &self.message()).field("fix", self.fix()).build()
    }
}

/// Findings without repeats, and at most a few of each kind.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Findings(Vec<Finding>);

impl Findings {
    const PER_KIND: usize = 5;

    pub fn note(&mut self, quirk: Quirk, at: &str) {
        let same = || self.0.iter().filter(|finding| finding.quirk == quirk);
        if same().count() < Self::PER_KIND {
            let at = excerpt(at, 160);
            if same().all(|finding| finding.at != at) {
                self.0.push(Finding { quirk, at });
            }
        }
    }

    pub fn merge(&mut self, other: &Self) {
        other.iter().for_each(|finding| self.note(finding.quirk, &finding.at));
    }

    pub fn has(&self, quirk: Quirk) -> bool {
        self.iter().any(|finding| finding.quirk == quirk)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Finding> {
        self.0.iter()
    }
}
