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
    let levels: Vec<u8> = vector.iter().map(|x| (x * per_unit + MIDDLE).round().clamp(0.0, 15.0) as u8).collect();
    let along: f32 = levels.iter().zip(vector).map(|(level, x)| (f32::from(*level) - MIDDLE) * x).sum();
    let bytes = levels.iter().zip(&levels[HALF..]).map(|(low, high)| low | high << 4);
    along.max(1.0).recip().to_le_bytes().into_iter().chain(bytes).collect()
}

fn scale(piece: &[u8; PIECE]) -> f32 {
    f32::from_le_bytes([piece[0], piece[1], piece[2], piece[3]])
}

/// A vector to compare others with, in integers so that the compiler can use the processor's 16-bit multiply-add.
pub struct Probe {
    values: [i16; DIMENSIONS],
    sum: f32,
}

impl Probe {
    const UNIT: f32 = 8192.0;

    pub fn new(vector: impl Fn(usize) -> f32) -> Self {
        let values = std::array::from_fn(|index| (vector(index) * Self::UNIT).round() as i16);
        Self { values, sum: values.into_iter().map(f32::from).sum() }
    }

    fn unpack(piece: &[u8; PIECE]) -> Self {
        let level = |index: usize| if index < HALF { piece[4 + index] & 15 } else { piece[4 + index - HALF] >> 4 };
        Self::new(|index| (f32::from(level(index)) - MIDDLE) * scale(piece))
    }

    /// The cosine with the most similar of the pieces.
    pub fn best(&self, pieces: &[u8]) -> f32 {
        let cosine = |piece: &[u8; PIECE]| {
            let mut levels = [0i16; DIMENSIONS];
            for (index, byte) in piece[4..].iter().enumerate() {
                (levels[index], levels[HALF + index]) = (i16::from(byte & 15), i16::from(byte >> 4));
            }
            let products = self.values.iter().zip(levels).map(|(a, b)| i32::from(*a) * i32::from(b));
            (products.fold(0, i32::wrapping_add) as f32 - MIDDLE * self.sum) * scale(piece) / Self::UNIT
        };
        pieces.as_chunks().0.iter().map(cosine).fold(-1.0, f32::max).min(1.0)
    }
}

/// How alike two whole texts are: the mean, over the pieces of the longer, of the best match in the other.
pub fn between(a: &[u8], b: &[u8]) -> f64 {
    let (longer, shorter) = if (a.len(), a) > (b.len(), b) { (a, b) } else { (b, a) };
    let sum: f32 = longer.as_chunks().0.iter().map(|piece| Probe::unpack(piece).best(shorter)).sum();
    f64::from(sum) / (longer.len() / PIECE).max(1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packing_keeps_the_cosines_of_real_vectors() {
        let lines = include_str!("../../tests/fixtures/reference-vectors.jsonl").lines();
        let vectors: Vec<Vec<f32>> = lines.map(|line| serde_json::from_str::<(String, _)>(line).unwrap().1).collect();
        for (a, b) in vectors.iter().flat_map(|a| vectors.iter().map(move |b| (a, b))) {
            let exact: f32 = a.iter().zip(b).map(|(a, b)| a * b).sum();
            assert!((Probe::new(|index| a[index]).best(&pack(b)) - exact).abs() < 0.02);
            assert!((between(&pack(a), &pack(b)) - f64::from(exact)).abs() < 0.025);
        }
        let both = [pack(&vectors[0]), pack(&vectors[1])].concat();
        assert!(Probe::new(|index| vectors[1][index]).best(&both) > 0.999);
    }
}
