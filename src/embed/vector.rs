//! Vectors as they are stored: for each piece of a text, a scale and one signed byte a dimension.

pub const MODEL: &str = "minilm-l6-v2";
pub const DIMENSIONS: usize = 384;
const PIECE: usize = 4 + DIMENSIONS;

pub fn pack(vector: &[f32]) -> Vec<u8> {
    let largest = vector.iter().fold(f32::MIN_POSITIVE, |largest, x| largest.max(x.abs()));
    let bytes: Vec<i8> = vector.iter().map(|x| (x / largest * 127.0).round() as i8).collect();
    // Scaled so that the rounded vector has length 1.
    let length = bytes.iter().map(|byte| f32::from(*byte).powi(2)).sum::<f32>().sqrt().max(1.0);
    length.recip().to_le_bytes().into_iter().chain(bytes.into_iter().map(i8::cast_unsigned)).collect()
}

fn scale(piece: &[u8; PIECE]) -> f32 {
    f32::from_le_bytes([piece[0], piece[1], piece[2], piece[3]])
}

/// One piece, widened so that the compiler can use the processor's 16-bit multiply-add.
pub struct Probe {
    scale: f32,
    values: [i16; DIMENSIONS],
}

impl Probe {
    pub fn all(pieces: &[u8]) -> impl Iterator<Item = Self> {
        let probe = |piece: &[u8; PIECE]| Self {
            scale: scale(piece),
            values: std::array::from_fn(|index| piece[4 + index].cast_signed().into()),
        };
        pieces.as_chunks().0.iter().map(probe)
    }

    /// The cosine with the most similar of the pieces.
    pub fn best(&self, pieces: &[u8]) -> f32 {
        let cosine = |piece: &[u8; PIECE]| {
            let products = self.values.iter().zip(&piece[4..]).map(|(a, b)| i32::from(*a) * i32::from(b.cast_signed()));
            products.fold(0, i32::wrapping_add) as f32 * self.scale * scale(piece)
        };
        pieces.as_chunks().0.iter().map(cosine).fold(-1.0, f32::max)
    }
}

/// How alike two whole texts are: the mean, over the pieces of the longer, of the best match in the other.
pub fn between(a: &[u8], b: &[u8]) -> f64 {
    let (longer, shorter) = if (a.len(), a) > (b.len(), b) { (a, b) } else { (b, a) };
    let sum: f32 = Probe::all(longer).map(|probe| probe.best(shorter)).sum();
    f64::from(sum).min((longer.len() / PIECE) as f64) / (longer.len() / PIECE).max(1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packing_keeps_the_cosine() {
        let wave = |phase: f32| (0..DIMENSIONS).map(|index| (index as f32 + phase).sin()).collect::<Vec<_>>();
        assert!((between(&pack(&wave(0.0)), &pack(&wave(1.0))) - 1f64.cos()).abs() < 0.005);
    }
}
