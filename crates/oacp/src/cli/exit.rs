//! How a command ends.

pub type Result<T = (), E = Failure> = std::result::Result<T, E>;

/// The exit codes of the official `a2a` command line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Error = 1,
    Usage = 2,
    Unreachable = 3,
    BadCard = 4,
    Timeout = 5,
    Failed = 6,
    Rejected = 7,
    Canceled = 8,
}

#[derive(Debug)]
pub struct Failure {
    pub exit: Exit,
    /// Empty if all has been said.
    pub message: String,
    /// The code of the API's error, if that is the cause.
    pub code: Option<String>,
}

impl Exit {
    pub fn because(self, message: impl Into<String>) -> Failure {
        Failure { exit: self, message: message.into(), code: None }
    }
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Exit::Error.because(message)
    }
}

impl From<oacp_store::Error> for Failure {
    fn from(error: oacp_store::Error) -> Self {
        error.to_string().into()
    }
}
