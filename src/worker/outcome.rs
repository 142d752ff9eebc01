//! What became of a job.

pub enum JobOutcome {
    Done,
    /// The entry changed meanwhile, so the job stays for another go.
    Outdated,
    Failed(anyhow::Error),
    /// Its model or server is absent, which is not the job's fault.
    Postponed(anyhow::Error),
}
