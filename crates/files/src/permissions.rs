//! Giving a new file the permissions of the one that it replaces.

use std::fs::{self, File};
use std::io;
use std::path::Path;

/// Copies the owner, group and mode, and on Linux the access control list and the SELinux label.
pub fn copy(from: &Path, to: &File) -> io::Result<()> {
    let Ok(old) = fs::metadata(from) else { return Ok(()) };
    #[cfg(unix)]
    copy_owner(&old, to)?;
    #[cfg(target_os = "linux")]
    copy_attributes(from, to)?;
    // The mode comes last, because a change of owner clears the set-user-ID and set-group-ID bits.
    if to.metadata()?.permissions() != old.permissions() {
        to.set_permissions(old.permissions())?;
    }
    Ok(())
}

#[cfg(unix)]
fn copy_owner(old: &fs::Metadata, to: &File) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, fchown};

    let new = to.metadata()?;
    let if_different = |old: u32, new: u32| (old != new).then_some(old);
    match (if_different(old.uid(), new.uid()), if_different(old.gid(), new.gid())) {
        (None, None) => Ok(()),
        (owner, group) => fchown(to, owner, group),
    }
}

#[cfg(target_os = "linux")]
fn copy_attributes(from: &Path, to: &File) -> io::Result<()> {
    use rustix::fs::{XattrFlags, fgetxattr, fremovexattr, fsetxattr, getxattr};
    use rustix::io::Errno;

    /// With an access control list, the group's bits of the mode are only its mask (acl(5)).
    const ACL: &str = "system.posix_acl_access";
    const SELINUX_LABEL: &str = "security.selinux";
    const MAX_ATTRIBUTE_BYTES: usize = 1 << 16;

    let read = |get: &dyn Fn(&mut [u8]) -> Result<usize, Errno>| {
        let mut value = vec![0; MAX_ATTRIBUTE_BYTES];
        match get(&mut value) {
            Ok(length) => Ok(Some(value[..length].to_vec())),
            Err(Errno::NODATA | Errno::NOTSUP) => Ok(None),
            Err(error) => Err(error),
        }
    };
    for name in [ACL, SELINUX_LABEL] {
        let old = read(&|value| getxattr(from, name, value))?;
        let new = read(&|value| fgetxattr(to, name, value))?;
        match old {
            _ if old == new => {}
            Some(value) => fsetxattr(to, name, &value, XattrFlags::empty())?,
            // The new file inherited the attribute from its folder.
            None => fremovexattr(to, name)?,
        }
    }
    Ok(())
}
