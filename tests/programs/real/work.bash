#!/bin/bash
# Arithmetic, subshells, pipes, jobs, traps and descriptors of the script's own choosing.

spin() {
    local i sum=0
    for ((i = 0; i < $1; i++)); do
        sum=$(((sum * 31 + i) % 1000003))
    done
    echo "$sum"
}

trap 'echo urgent' URG
trap 'echo leaving' EXIT
spin 30000
kill -URG $$

for number in {1..10}; do
    echo "$(spin 1000) $number"
done | sort -n | md5sum

(spin 10000 && exit 3) &
wait $!
echo "job $?"
yes | head -n 1
echo "pipe ${PIPESTATUS[*]}"

for descriptor in 3 200 255 {1000..1023}; do
    eval "exec $descriptor>>numbers; echo $descriptor >&$descriptor; exec $descriptor>&-"
done
md5sum numbers
rm numbers
exec {chosen}</dev/null
echo "descriptor $chosen"
spin 30000
trap -p
