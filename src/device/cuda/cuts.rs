//! Cuts a box of bytes into pieces of a bounded size.

/// A box cut into smaller ones: parts of a row, rows of a slice, or whole slices.
pub struct Cuts {
    pub extent: [usize; 3],
    pub step: [usize; 3],
}

impl Cuts {
    pub fn new(extent: [usize; 3], bytes: usize) -> Self {
        let mut room = bytes;
        let step = extent.map(|size| {
            let step = size.min(room).max(1);
            room /= size;
            step
        });
        Self { extent, step }
    }

    fn counts(&self) -> [usize; 3] {
        std::array::from_fn(|axis| self.extent[axis].div_ceil(self.step[axis]))
    }

    pub fn count(&self) -> usize {
        self.counts().iter().product()
    }

    /// The origin and extent of what a piece has within `room`, which starts where the box does.
    pub fn piece(&self, index: usize, room: [usize; 3]) -> Option<([usize; 3], [usize; 3])> {
        let [across, down, _] = self.counts();
        let position = [index % across, index / across % down, index / across / down];
        let origin: [usize; 3] = std::array::from_fn(|axis| position[axis] * self.step[axis]);
        let extent = std::array::from_fn(|axis| self.step[axis].min(room[axis].saturating_sub(origin[axis])));
        (!extent.contains(&0)).then_some((origin, extent))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_of_pieces_keep_their_size_and_cover_each_byte_once() {
        let sizes = [1, 2, 5, 7, 20, 35, 80, 500];
        for (outer, inner) in sizes.into_iter().flat_map(|outer| sizes.map(|inner| (outer, inner))) {
            let (large, mut seen) = (Cuts::new([7, 5, 3], outer), [0; 7 * 5 * 3]);
            let small = Cuts::new(large.step, inner);
            for (corner, room) in (0..).map_while(|index| large.piece(index, large.extent)) {
                for (origin, extent) in (0..small.count()).filter_map(|index| small.piece(index, room)) {
                    let size = extent.iter().product();
                    assert!(size <= inner.min(outer));
                    for byte in 0..size {
                        let within = [byte % extent[0], byte / extent[0] % extent[1], byte / extent[0] / extent[1]];
                        let [x, y, z] = std::array::from_fn(|axis| corner[axis] + origin[axis] + within[axis]);
                        seen[x + 7 * (y + 5 * z)] += 1;
                    }
                }
            }
            assert_eq!(seen, [1; 7 * 5 * 3], "pieces of {inner} in pieces of {outer}");
        }
    }
}
