#!/bin/sh
# Installs what pip cannot, if it is missing and apt or dnf is there to do it.
#   system-packages.sh video BIN   Mesa, for video without a display
#   system-packages.sh test BIN    also OSMesa, a virtual screen, xdotool, and the ROS tests' tools
#   system-packages.sh venv        Python's venv module, which Debian ships separately
set -eu

install() { # Debian's package names, then Fedora's
    sudo=""
    if [ "$(id -u)" != 0 ] && command -v sudo >/dev/null; then sudo=sudo; fi
    if command -v apt-get >/dev/null; then
        echo "Installing $1"
        $sudo apt-get update -qq &&
            $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $1
    elif command -v dnf >/dev/null; then
        echo "Installing $2"
        $sudo dnf install -y -q $2
    else
        return 1
    fi
}

can_record() { "$1/mjkin" doctor >/dev/null 2>&1; }
has_library() { PATH="$PATH:/sbin" ldconfig -p | grep -q "$1"; }

mesa_apt="libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri"
mesa_dnf="mesa-libEGL mesa-libGL mesa-dri-drivers"
case "$1" in
video)
    can_record "$2" || install "$mesa_apt" "$mesa_dnf" || "$2/mjkin" doctor
    ;;
test)
    [ "$(uname)" = Linux ] || exit 0
    { can_record "$2" && has_library libOSMesa && has_library libGLX_mesa &&
        command -v Xvfb >/dev/null && command -v xdotool >/dev/null; } ||
        install "$mesa_apt libglx-mesa0 libosmesa6 xvfb xdotool" \
            "$mesa_dnf mesa-libOSMesa xorg-x11-server-Xvfb xdotool" ||
        echo "Could not install Mesa, Xvfb and xdotool; the tests that need them will not pass."
    { PATH="$PATH:/usr/sbin:/sbin" command -v ip && command -v unshare && command -v mount; } >/dev/null ||
        install "iproute2 util-linux mount" "iproute util-linux" ||
        echo "Could not install ip, unshare and mount; the ROS tests will skip."
    ;;
venv)
    install python3-venv python3
    ;;
esac
