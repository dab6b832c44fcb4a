//! Listing the loader's devices, and choosing among them.

use anyhow::{Context, Result, bail, ensure};
use ferrule_client::sys::*;
use ferrule_client::{Device, Platform};

use crate::files;

/// The kinds of device, in the order in which they are preferred.
const KINDS: [(cl_device_type, &str); 4] = [
    (CL_DEVICE_TYPE_DEFAULT, "default"),
    (CL_DEVICE_TYPE_GPU, "GPU"),
    (CL_DEVICE_TYPE_ACCELERATOR, "accelerator"),
    (CL_DEVICE_TYPE_CPU, "CPU"),
];

fn platforms() -> Result<Vec<Platform>> {
    let platforms = Platform::all()?;
    ensure!(
        !platforms.is_empty(),
        "the loader lists no platform: try `ferrule doctor`, or `ferrule run -- ferrule ...`"
    );
    Ok(platforms)
}

pub fn list() -> Result<()> {
    let mut text = String::new();
    for (index, platform) in platforms()?.into_iter().enumerate() {
        text += &format!("{index}    {}\n", platform.name()?);
        for (number, device) in platform.devices(CL_DEVICE_TYPE_ALL)?.into_iter().enumerate() {
            let bits: cl_device_type = device.info(CL_DEVICE_TYPE)?;
            let kind = KINDS[1..].iter().find(|(kind, _)| bits & kind != 0).map_or("other", |(_, name)| name);
            text += &format!("{index}/{number}    {} ({kind})\n", device.name()?);
        }
    }
    files::print(text)
}

/// `PLATFORM/DEVICE` is one device and `PLATFORM` all of its. Each is an index, or part of a name.
pub fn choose(choices: &[String]) -> Result<Vec<Device>> {
    let platforms = platforms()?;
    if choices.is_empty() {
        for (kind, _) in KINDS {
            for platform in &platforms {
                if let Some(&device) = platform.devices(kind)?.first() {
                    return Ok(vec![device]);
                }
            }
        }
        bail!("no platform has a device");
    }
    let mut chosen = Vec::new();
    for choice in choices {
        let absent = |what| move || format!("-a {choice}: there is no such {what}; `ferrule compile -l` lists them");
        let (platform, device) =
            choice.split_once('/').map_or((&**choice, None), |(first, second)| (first, Some(second)));
        let devices =
            pick(&platforms, platform, Platform::name).with_context(absent("platform"))?.devices(CL_DEVICE_TYPE_ALL)?;
        let picked =
            device.map_or(devices.clone(), |device| pick(&devices, device, Device::name).into_iter().collect());
        ensure!(!picked.is_empty(), absent("device")());
        chosen.extend(picked);
    }
    Ok(chosen)
}

fn pick<T: Copy>(all: &[T], choice: &str, name: fn(&T) -> ferrule_client::Result<String>) -> Option<T> {
    let is_named = |item: &&T| name(item).is_ok_and(|name| name.to_lowercase().contains(&choice.to_lowercase()));
    choice.parse().map_or_else(|_| all.iter().find(is_named), |index: usize| all.get(index)).copied()
}
