#!/bin/sh
# Usage: boot.sh EMPTY-DIRECTORY [SOURCE TARGET]...
# Runs as PID 1 of new namespaces. It builds a root, and becomes systemd.
set -eu
[ $$ = 1 ]
scratch=$1 root=$1/root
shift

mount --make-rprivate /
mount -t tmpfs none "$scratch"
mkdir "$scratch/upper" "$scratch/work" "$root"
mount -t overlay none -o "lowerdir=/,upperdir=$scratch/upper,workdir=$scratch/work" "$root"
cd "$root"

for dir in dev run root home var/log/journal; do
	mkdir -p $dir
	mount -t tmpfs -o mode=755 none $dir
done
mount -t tmpfs -o mode=1777 none tmp
# The kernel's settings are shared with the machine, so they are read-only.
mount -t proc none proc
mount --bind -o ro proc/sys proc/sys
mount -t sysfs -o ro none sys
mount -t cgroup2 none sys/fs/cgroup

for device in null zero full random urandom tty; do
	touch dev/$device
	mount --bind /dev/$device dev/$device
done
mkdir dev/pts dev/shm
mount -t devpts -o newinstance,ptmxmode=666,mode=620,gid=5 none dev/pts
mount -t tmpfs -o mode=1777 none dev/shm
ln -s pts/ptmx dev/ptmx

while [ $# -gt 0 ]; do
	mkdir -p "./$2"
	mount --bind -o ro "$1" "./$2"
	shift 2
done

# Disable every unit and generator, and forget the machine's identity.
units=usr/lib/systemd/system
[ -d $units ] || units=lib/systemd/system
rm -rf etc/systemd/system $units/*.target.wants "${units%system}system-generators"
rm -f etc/fstab etc/machine-id etc/ssh/ssh_host_*
tr -d - </proc/sys/kernel/random/uuid >etc/machine-id
mkdir -p etc/systemd/system
cat >etc/systemd/system/default.target <<UNIT
[Unit]
Wants=systemd-journald.service dbus.socket systemd-logind.service
After=systemd-journald.service dbus.socket systemd-logind.service
AllowIsolate=yes
UNIT
# logind would load a kernel module.
ln -s /dev/null etc/systemd/system/modprobe@.service

mkdir old
pivot_root . old
umount -l /old
# These capabilities would reach past the namespaces.
exec setpriv --bounding-set -sys_time,-sys_module,-sys_rawio,-sys_boot,-mknod,-syslog,-wake_alarm,-audit_control,-audit_read \
	env -i container=diewith-test /lib/systemd/systemd
