pub fn devices() -> crate::error::Result<Vec<Box<dyn super::Device>>> { Ok(Vec::new()) }
