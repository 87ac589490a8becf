#!/usr/bin/env bash
# For each of the system's libraries, puts the licence of its package, and where to get its source, into a folder.
#   library-licences.sh FOLDER LIBRARY...
set -euo pipefail

folder=$1
for library in "${@:2}"; do
    path=$(realpath "$library")
    # dpkg may know a library by its path without /usr.
    package=$({ dpkg-query -S "$path" 2>/dev/null || dpkg-query -S "${path#/usr}"; } | cut -d: -f1)
    source=$(dpkg-query -W -f '${source:Package}=${source:Version}' "$package")
    install -D -m 644 "/usr/share/doc/$package/copyright" "$folder/$package/copyright"
    echo "$(basename "$library") is from $(. /etc/os-release && echo "$PRETTY_NAME")." \
        "\`apt-get source $source\` fetches its source." >>"$folder/$package/SOURCE"
done
# The packages' own files refer to these for the full texts.
install -D -m 644 -t "$folder/common" \
    /usr/share/common-licenses/{Apache-2.0,GPL-2,GPL-3,LGPL-2.1,LGPL-3,MPL-2.0}
