//! Vectors as they are stored: for each piece of a text, a scale and four bits a dimension.
//!
//! That is an eighth of the size of floats. The scale makes a cosine right on average, and the
//! rounding moves it by less than 0.01 as a rule.

pub const MODEL: &str = "minilm-l6-v2";
pub const DIMENSIONS: usize = 384;
/// Byte `n` holds dimension `n` in its low bits, and dimension `HALF + n` in its high ones.
const HALF: usize = DIMENSIONS / 2;
const PIECE: usize = 4 + HALF;
/// The 16 levels lie evenly around zero.
const MIDDLE: f32 = 7.5;
/// The best distance between levels for a normal distribution, in standard deviations.
const STEP: f32 = 0.335;

/// `vector` has length 1.
pub fn pack(vector: &[f32]) -> Vec<u8> {
    let per_unit = (DIMENSIONS as f32).sqrt() / STEP;
    let levels: Vec<u8> = vector
        .iter()
        .map(|x| (x * per_unit + MIDDLE).round().clamp(0.0, 15.0) as u8)
        .collect();
    let along: f32 = levels
        .iter()
        .zip(vector)
        .map(|(level, x)| (f32::from(*level) - MIDDLE) * x)
        .sum();
    let bytes = levels
        .iter()
        .zip(&levels[HALF..])
        .map(|(low, high)| low | high << 4);
    along
        .max(1.0)
        .recip()
        .to_le_bytes()
        .into_iter()
        .chain(bytes)
        .collect()
}

fn scale(piece: &[u8; PIECE]) -> f32 {
    f32::from_le_bytes([piece[0], piece[1], piece[2], piece[3]])
}

/// A vector to compare others with, laid out so that the compiler can work on eight dimensions at once.
pub struct Probe {
    /// For each of the four levels in a 16-bit word of a piece, the values to multiply it by.
    values: [[i16; HALF / 2]; 4],
    sum: f32,
    unit: f32,
}

impl Probe {
    /// Twelve products with a level then add up within 16 bits.
    const LARGEST: f32 = 180.0;

    pub fn new(vector: impl Fn(usize) -> f32) -> Self {
        let unit = (0..DIMENSIONS)
            .map(|index| vector(index).abs())
            .fold(f32::MIN_POSITIVE, f32::max)
            / Self::LARGEST;
        let values = [0, HALF, 1, HALF + 1].map(|start| {
            std::array::from_fn(|word| (vector(start + 2 * word) / unit).round() as i16)
        });
        Self {
            values,
            sum: values.as_flattened().iter().copied().map(f32::from).sum(),
            unit,
        }
    }

    fn unpack(piece: &[u8; PIECE]) -> Self {
        let level = |index: usize| {
            if index < HALF {
                piece[4 + index] & 15
            } else {
                piece[4 + index - HALF] >> 4
            }
        };
        Self::new(|index| (f32::from(level(index)) - MIDDLE) * scale(piece))
    }

    /// The cosine with the most similar of the pieces.
    pub fn best(&self, pieces: &[u8]) -> f32 {
        let cosine = |piece: &[u8; PIECE]| {
            let mut sums = [[0i16; 8]; 4];
            for (block, bytes) in piece[4..].as_chunks::<16>().0.iter().enumerate() {
                let words: [u16; 8] = std::array::from_fn(|lane| {
                    u16::from_le_bytes([bytes[2 * lane], bytes[2 * lane + 1]])
                });
                for (part, sums) in sums.iter_mut().enumerate() {
                    for (lane, sum) in sums.iter_mut().enumerate() {
                        *sum += (words[lane] >> (4 * part) & 15) as i16
                            * self.values[part][8 * block + lane];
                    }
                }
            }
            let total: i32 = sums.as_flattened().iter().copied().map(i32::from).sum();
            (total as f32 - MIDDLE * self.sum) * self.unit * scale(piece)
        };
        pieces
            .as_chunks()
            .0
            .iter()
            .map(cosine)
            .fold(-1.0, f32::max)
            .min(1.0)
    }
}

/// How alike two whole texts are: the mean, over the pieces of the longer, of the best match in the other.
pub fn between(a: &[u8], b: &[u8]) -> f64 {
    let (longer, shorter) = if (a.len(), a) > (b.len(), b) {
        (a, b)
    } else {
        (b, a)
    };
    let sum: f32 = longer
        .as_chunks()
        .0
        .iter()
        .map(|piece| Probe::unpack(piece).best(shorter))
        .sum();
    f64::from(sum) / (longer.len() / PIECE).max(1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packing_keeps_the_cosines_of_real_vectors() {
        let lines = include_str!("../../tests/fixtures/reference-vectors.jsonl").lines();
        let vectors: Vec<Vec<f32>> = lines
            .map(|line| serde_json::from_str::<(String, _)>(line).unwrap().1)
            .collect();
        for (a, b) in vectors
            .iter()
            .flat_map(|a| vectors.iter().map(move |b| (a, b)))
        {
            let exact: f32 = a.iter().zip(b).map(|(a, b)| a * b).sum();
            assert!((Probe::new(|index| a[index]).best(&pack(b)) - exact).abs() < 0.02);
            assert!((between(&pack(a), &pack(b)) - f64::from(exact)).abs() < 0.025);
        }
        let both = [pack(&vectors[0]), pack(&vectors[1])].concat();
        assert!(Probe::new(|index| vectors[1][index]).best(&both) > 0.999);
    }
}
