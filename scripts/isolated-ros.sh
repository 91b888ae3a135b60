#!/bin/sh
# isolated-ros.sh PYTHON [ARGUMENT ...] runs Python with the ROS of tests/ros/requirements.txt.
# DDS looks for peers on the network and in shared memory, so the process and its children get a
# network with only loopback, and a /dev/shm of their own. None of them outlives this script.
set -eu

prefix=$(cd "$(dirname "$1")/.." && pwd)/ros
wheels=$prefix/lib/python3.11/site-packages
for folder in "$prefix/lib" "$wheels"/ros_*.libs; do
    LD_LIBRARY_PATH=$folder${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
done
export LD_LIBRARY_PATH PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$wheels" PATH="$PATH:/usr/sbin:/sbin"
export ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST ROS_HOME=/dev/shm/ros
unset ROS_STATIC_PEERS ROS_DISCOVERY_SERVER

as_root=--map-root-user
if [ "$(id -u)" = 0 ]; then as_root=""; fi
exec unshare $as_root --net --mount --pid --fork --kill-child --mount-proc \
    sh -c 'ip link set lo up && mount -t tmpfs tmpfs /dev/shm && "$@"' sh "$@"
