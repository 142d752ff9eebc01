//! The numbers that rank turns. `docs/search.md` says what they were fitted on.

/// What is known of how well a turn matches, each from 0 to 1; or the weight of each.
#[derive(Clone, Copy, Default)]
pub struct Features {
    /// BM25 of the turn, where a term counts once for each entry that has it.
    pub turn: f64,
    /// The most of the query that one passage has.
    pub passage: f64,
    /// BM25 of the best entry.
    pub message: f64,
    /// How far the last reply is a full answer.
    pub answer: f64,
    /// The best cosine, relative to that of the best turn.
    pub cosine: f64,
    /// The cosine with the turn as a whole.
    pub centroid: f64,
    /// The cosine with its prompt.
    pub asked: f64,
}

pub const HYBRID: Features = Features {
    turn: 8.5,
    passage: 3.5,
    message: 0.0,
    answer: 1.0,
    cosine: 4.5,
    centroid: 8.0,
    asked: 1.5,
};

pub const WORDS_ONLY: Features = Features {
    turn: 12.5,
    passage: 2.0,
    message: 8.0,
    answer: 0.5,
    cosine: 0.0,
    centroid: 0.0,
    asked: 0.0,
};

/// How much one kind of entry matters to its turn.
#[derive(Clone, Copy)]
pub struct VoiceWeights {
    /// Towards the turn's counts of terms and its length.
    pub count: f64,
    /// Of its best passage and its own BM25.
    pub tells: f64,
}

pub const REPLY: VoiceWeights = voice(1.0, 1.0);
pub const PROMPT: VoiceWeights = voice(1.0, 0.5);
pub const MEMORY: VoiceWeights = voice(0.5, 1.0);
pub const RECORD: VoiceWeights = voice(0.5, 0.5);
pub const REPORT: VoiceWeights = voice(0.1, 0.25);

const fn voice(count: f64, tells: f64) -> VoiceWeights {
    VoiceWeights { count, tells }
}

/// In the first choice of turns, the weight of meaning beside 1 for words.
pub const SHORTLIST_MEANING: f64 = 2.0;
/// A shorter message is near to anything, so it is not found by its meaning.
pub const MEANINGFUL_BYTES: usize = 20;

/// BM25's usual lengths, about 100 and 1,000 words, and its `b` for each.
pub const USUAL_MESSAGE_BYTES: f64 = 650.0;
pub const MESSAGE_LENGTH_WEIGHT: f64 = 0.75;
pub const USUAL_TURN_BYTES: f64 = 6500.0;
pub const TURN_LENGTH_WEIGHT: f64 = 0.5;
/// A reply of this length is a full answer. A shorter piece counts for less in the centroid,
/// which keeps narration out of it.
pub const FULL_ANSWER_BYTES: f64 = 600.0;

/// A turn with no vectors yet gets this share of the best meaning if it has the best words.
pub const UNEMBEDDED: f64 = 0.85;

/// The most that a turn gains from earlier matches on its subject, and the same when the query
/// asks how things are now.
pub const LIFT: f64 = 1.0;
pub const PRESENT_LIFT: f64 = 4.0;
/// Of having the same subject, this share is being in one session, and the rest having the same
/// terms.
pub const SAME_SESSION: f64 = 0.5;
/// A turn is about a term from this count on.
pub const ABOUT_COUNT: f64 = 0.5;

/// In choosing the entry to show, the weights beside 1 for its best passage.
pub const SHOWN_COSINE: f64 = 2.0;
pub const SHOWN_REPLY: f64 = 1.0;
pub const SHOWN_LAST_REPLY: f64 = 0.5;
pub const SHOWN_LENGTH: f64 = 1.0;
pub const SHOWN_FULL_BYTES: f64 = 300.0;

// The labelled questions have none of the following, so these three were not fitted.

/// For being from the time that the query names.
pub const PERIOD: f64 = 4.0;
/// Of the logarithm of the factor for votes, pins, replacement and quality.
pub const STANDING: f64 = 8.0;
/// What a session's summary loses when one of that session's turns matches too.
pub const BESIDE_ITS_TURNS: f64 = 3.0;
