# shellcheck shell=bash
# What the packaging scripts share. They run from the top of the checkout, with BUILD and VERSION set.

umask 022
export LC_ALL=C

# Installs what every form has alike under $1. $2 is the prefix for pkg-config, and $3 the agent's
# folder below it.
install_support_files() {
    local root=$1 prefix=$2 agent_folder=$3 page
    install -D -m 644 agent/xagent.h "$root/include/xagent.h"
    install -D -m 644 .ci/packaging/completion.bash "$root/share/bash-completion/completions/xagent"
    install -d "$root/lib/pkgconfig" "$root/share/man/man1"
    cat >"$root/lib/pkgconfig/xagent.pc" <<END
prefix=${prefix// /\\ }
includedir=\${prefix}/include
agent=\${prefix}/$agent_folder/libxagent.so
hooks=\${prefix}/$agent_folder/libxagent-hooks.so

Name: xagent
Description: Lets a program start, stop and label the xagent profiler
Version: $VERSION
Cflags: -I\${includedir}
Libs: -ldl
END
    "$BUILD/xagent" --help=man >"$root/share/man/man1/xagent.1"
    for page in $("$BUILD/xagent" --help=completion); do
        "$BUILD/xagent" "$page" --help=man >"$root/share/man/man1/xagent-$page.1"
    done
}

install_manual() {
    install -D -m 644 -t "$1" README.md LICENSE NOTICE
    install -D -m 644 -t "$1/docs" docs/*.md
    install -D -m 644 -t "$1/docs/images" docs/images/*
}

# The licences of the libraries that are linked in statically, and of any further files named.
install_licences() {
    local folder=$1 file
    shift
    for file in "$(cc -print-file-name=liblz4.a)" "$(cc -print-file-name=libiberty.a)" \
        /usr/include/xxhash.h "$@"; do
        install_licence_of "$folder" "$(realpath "$file")"
    done
}

install_licence_of() {
    local folder=$1 file=$2 package source common
    # The package database may know the file under /lib or under /usr/lib.
    package=$({ dpkg-query -S "$file" "${file#/usr}" 2>/dev/null || true; } | sed -n '1s/:.*//p')
    if [[ -z $package || ! -f /usr/share/doc/$package/copyright ]]; then
        echo "Found no licence text for $file. Add it to $(basename "$folder")/ before you pass this on." >&2
        return
    fi
    source=$(dpkg-query -W -f '${source:Package} ${source:Version}\n' "$package" | sed -n 1p)
    install -d "$folder"
    {
        echo "Built from the source package $source."
        echo
        cat "/usr/share/doc/$package/copyright"
    } >"$folder/${source% *}.txt"
    for common in /usr/share/common-licenses/*; do
        if grep -qE "$common([^-.0-9]|\.?$)" "$folder/${source% *}.txt"; then
            install -m 644 "$common" "$folder"
        fi
    done
}

# The time that archives carry, so that one build always gives the same bytes.
release_time() {
    echo "${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}"
}
