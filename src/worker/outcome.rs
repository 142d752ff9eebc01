//! What became of a job.

use crate::model::Trouble;

pub enum JobOutcome {
    Done,
    /// The entry changed meanwhile, so the job stays for another go.
    Outdated,
    Failed(anyhow::Error),
    /// Its model or server is absent, which is not the job's fault.
    Postponed(anyhow::Error),
}

impl From<Trouble> for JobOutcome {
    fn from(trouble: Trouble) -> Self {
        match trouble {
            Trouble::Absent(why) => Self::Postponed(why),
            Trouble::Failed(error) => Self::Failed(error),
        }
    }
}
