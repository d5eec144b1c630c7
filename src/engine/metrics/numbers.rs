//! Sums and percentiles.

/// Whether figures are to have percentiles.
#[derive(Clone, Copy, PartialEq)]
pub enum Percentiles {
    Given,
    LeftOut,
}

/// The sum of some values, and how many they are.
#[derive(Clone, Copy, Default)]
pub struct Sum {
    total: f64,
    pub count: u32,
}

/// Values that are kept for their percentiles.
#[derive(Default)]
pub struct Values {
    values: Vec<f64>,
    pub sum: Sum,
}

impl Sum {
    pub fn add(&mut self, value: f64) {
        self.merge(Sum { total: value, count: 1 });
    }

    pub fn merge(&mut self, other: Sum) {
        self.total += other.total;
        self.count += other.count;
    }

    pub fn total(self) -> f64 {
        rounded(self.total)
    }

    /// The total, unless no value was added.
    pub fn total_if_any(self) -> Option<f64> {
        (self.count > 0).then(|| self.total())
    }
}

impl Values {
    pub fn add(&mut self, value: f64) {
        self.values.push(value);
        self.sum.add(value);
    }

    pub fn merge(&mut self, other: Values) {
        self.values.extend(other.values);
        self.sum.merge(other.sum);
    }

    /// The value that this share of them lies below, on the line between the two nearest.
    pub fn percentile(&mut self, share: f64, percentiles: Percentiles) -> Option<f64> {
        if percentiles == Percentiles::LeftOut || self.values.is_empty() {
            return None;
        }
        let rank = share * (self.values.len() - 1) as f64;
        let (_, below, larger) = self.values.select_nth_unstable_by(rank as usize, f64::total_cmp);
        let above = larger.iter().copied().reduce(f64::min).unwrap_or(*below);
        Some(rounded(*below + (above - *below) * rank.fract()))
    }
}

fn rounded(value: f64) -> f64 {
    (value * 1e6).round() / 1e6
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percentile_lies_between_the_two_nearest_values_however_they_came() {
        let mut values = Values::default();
        let mut others = Values::default();
        assert_eq!(values.percentile(0.5, Percentiles::Given), None);
        values.add(40.0);
        assert_eq!(values.percentile(0.95, Percentiles::Given), Some(40.0));
        for value in [10.0, 30.0, 20.0] {
            others.add(value);
        }
        values.merge(others);
        assert_eq!(values.percentile(0.5, Percentiles::Given), Some(25.0));
        assert_eq!(values.percentile(0.95, Percentiles::Given), Some(38.5));
        assert_eq!(values.percentile(0.5, Percentiles::LeftOut), None);
        assert_eq!((values.sum.total(), values.sum.count), (100.0, 4));
    }
}
