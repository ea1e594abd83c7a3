//! How large a picture's pixels are in print.

pub(super) const INCHES_A_METRE: f64 = 1.0 / 0.0254;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Density {
    pub across_and_down: [f64; 2],
    /// Pixels an inch. Otherwise the two only give the shape of a pixel.
    pub is_per_inch: bool,
}

impl Density {
    pub fn new(across_and_down: [f64; 2], is_per_inch: bool) -> Option<Self> {
        let [across, down] = across_and_down;
        let is_sound = across_and_down.iter().all(|value| value.is_finite() && *value > 0.0);
        (is_sound && (is_per_inch || across != down)).then_some(Self { across_and_down, is_per_inch })
    }

    pub fn per_inch(across_and_down: [f64; 2]) -> Option<Self> {
        Self::new(across_and_down, true)
    }

    /// In pixels a metre, if it has a unit.
    pub fn metric(self) -> [u32; 2] {
        self.across_and_down
            .map(|value| (value * if self.is_per_inch { INCHES_A_METRE } else { 1.0 }).round() as u32)
    }
}
