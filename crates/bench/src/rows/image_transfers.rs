//! Transfers of images.

use anyhow::Result;
use ferrule_client::sys::*;
use ferrule_client::{Buffer, ImageShape, Kernel};

use super::images::{BYTES, SOURCE, bytes};
use super::{Row, Workload, timed_repeats};
use crate::data::{Rigour, generate, verify};
use crate::session::Session;

pub fn rows(reduced: bool) -> Vec<Row> {
    let works = [
        ("write", Work::Write),
        ("read", Work::Read),
        ("create-from-host", Work::CreateFromHost),
        ("create-use-free", Work::CreateUseFree),
        ("copy", Work::Copy),
        ("fill", Work::Fill),
        ("to-buffer", Work::ToBuffer),
        ("from-buffer", Work::FromBuffer),
        ("map-write", Work::MapWrite),
        ("map-read", Work::MapRead),
    ];
    let sizes = [("1080p", [1920, 1080]), ("24MP", [6001, 4000])].into_iter().take(if reduced { 1 } else { 2 });
    let transfers = sizes.flat_map(|(label, size)| {
        works.map(|(name, work)| {
            let row = Row::new(format!("images/{name}/{label}"), move |session| Transfer::new(session, work, size));
            let stays_on_device = matches!(work, Work::Copy | Work::Fill | Work::ToBuffer | Work::FromBuffer);
            let target = if stays_on_device { 1.0 } else { 1.5 };
            Row { group: Some("images/transfers".into()), ..row.target(target) }
        })
    });
    transfers.collect()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Work {
    Write,
    Read,
    /// Create with `CL_MEM_COPY_HOST_PTR`, run a kernel on it, wait, and release.
    CreateFromHost,
    /// Create, fill a corner, run a kernel on it, wait, and release.
    CreateUseFree,
    Copy,
    Fill,
    ToBuffer,
    FromBuffer,
    /// Map, copy every row, and unmap.
    MapWrite,
    /// Write a pixel, so that no driver can keep a copy, and then do as above.
    MapRead,
}

struct Transfer {
    work: Work,
    shape: ImageShape,
    host: Vec<[u8; 4]>,
    /// The first holds the host's pixels. The second gets the results.
    images: [Buffer; 2],
    /// It starts with the host's pixels.
    buffer: Buffer,
    /// It turns a corner of one image into another, so that no driver can put off moving the first.
    turn: Kernel,
}

impl Transfer {
    const CORNER: usize = 16;
    const WHITE: [u32; 4] = [1_f32.to_bits(); 4];

    fn new(session: &Session, work: Work, size: [usize; 2]) -> Result<Self> {
        let shape = ImageShape::plane(BYTES, size);
        let mut host = vec![[0; 4]; shape.pixels()];
        generate(&mut host, bytes);
        let images = [shape.create(&session.context, 0)?, shape.create(&session.context, 0)?];
        let buffer = Buffer::from_slice(&session.context, 0, &host)?;
        let transfer =
            Self { work, shape, host, images, buffer, turn: session.program(SOURCE, "", None)?.kernel("turn")? };
        session.queue.write_image(&transfer.images[0], [0; 3], shape.size, &transfer.host)?;
        transfer.use_image(session, &transfer.images[0])?;
        Ok(transfer)
    }

    fn use_image(&self, session: &Session, image: &Buffer) -> Result<()> {
        self.turn.set_args(&[image, &self.images[1]])?;
        session.queue.launch(&self.turn, [Self::CORNER; 2])?;
        Ok(session.queue.finish()?)
    }

    fn once(&mut self, session: &Session) -> Result<()> {
        let (queue, size, [source, result]) = (&session.queue, self.shape.size, &self.images);
        match self.work {
            Work::Write => queue.write_image(result, [0; 3], size, &self.host)?,
            Work::Read => queue.read_image(source, [0; 3], size, &mut self.host)?,
            Work::Copy => queue.copy_image([source, result], [[0; 3]; 2], size)?,
            Work::Fill => queue.fill_image(result, [0; 3], size, Self::WHITE)?,
            Work::ToBuffer => queue.copy_image_to_buffer(source, size, &self.buffer)?,
            Work::FromBuffer => queue.copy_buffer_to_image(&self.buffer, result, size)?,
            Work::MapWrite => {
                // SAFETY: nothing else uses the image meanwhile.
                let (mut mapped, pitch) = unsafe { queue.map_plane(result, CL_MAP_WRITE_INVALIDATE_REGION, size) }?;
                for (to, from) in mapped.chunks_mut(pitch).zip(self.host.chunks(size[0])) {
                    to[..size_of_val(from)].copy_from_slice(from.as_flattened());
                }
            }
            Work::MapRead => {
                queue.write_image(source, [0; 3], [1; 3], &[bytes(0)])?;
                // SAFETY: as above, and the mapping is only read.
                let (mapped, pitch) = unsafe { queue.map_plane(source, CL_MAP_READ, size) }?;
                for (to, from) in self.host.chunks_mut(size[0]).zip(mapped.chunks(pitch)) {
                    to.as_flattened_mut().copy_from_slice(&from[..4 * size[0]]);
                }
            }
            Work::CreateFromHost => {
                let (flags, host) = (CL_MEM_COPY_HOST_PTR, self.host.as_mut_ptr().cast());
                // SAFETY: the memory has the image's size, and is only read, during the call.
                let image = unsafe { self.shape.create_with(&session.context, flags, [0; 2], None, host) }?;
                self.use_image(session, &image)?;
            }
            Work::CreateUseFree => {
                let image = self.shape.create(&session.context, 0)?;
                queue.fill_image(&image, [0; 3], [Self::CORNER, Self::CORNER, 1], Self::WHITE)?;
                self.use_image(session, &image)?;
            }
        }
        Ok(())
    }
}

impl Workload for Transfer {
    fn run(&mut self, session: &Session, repeats: u32) -> Result<f64> {
        timed_repeats(session, repeats, || self.once(session))
    }

    fn check(&mut self, session: &Session) -> Result<()> {
        let (work, size) = (self.work, self.shape.size);
        session.queue.fill_image(&self.images[1], [0; 3], size, [0; 4])?;
        match work {
            Work::Read | Work::MapRead => self.host.fill([0; 4]),
            Work::ToBuffer => session.queue.fill(&self.buffer, 0_u32, 0, size_of_val(&self.host[..]))?,
            _ => {}
        }
        self.run(session, 1)?;
        let mut seen = self.host.clone();
        match work {
            Work::Read | Work::MapRead => {}
            Work::ToBuffer => session.queue.read(&self.buffer, 0, &mut seen)?,
            _ => session.queue.read_image(&self.images[1], [0; 3], size, &mut seen)?,
        }
        verify(&seen, Rigour::default(), |index| match (work, [index % size[0], index / size[0]]) {
            (Work::CreateFromHost | Work::CreateUseFree, [x, y]) if x.max(y) >= Self::CORNER => [0; 4],
            (Work::CreateFromHost, [x, y]) => bytes(x * size[0] + y),
            (Work::CreateUseFree | Work::Fill, _) => [255; 4],
            _ => bytes(index),
        })
    }

    fn traffic(&self) -> Option<usize> {
        let passes = if matches!(self.work, Work::Copy | Work::ToBuffer | Work::FromBuffer) { 2 } else { 1 };
        (self.work != Work::CreateUseFree).then_some(passes * size_of_val(&self.host[..]))
    }
}
