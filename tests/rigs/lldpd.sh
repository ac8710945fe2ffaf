#!/bin/bash
# lldpd.sh ROOT OUT: the real lldpd on six machines, each a network namespace. Saves what lldpctl prints as OUT/FORMAT/NAME.
# It must be run in mount, network and process namespaces of its own, with which everything here ends.
set -eu
[ $$ = 1 ]
root=$1 out=$2
libraries=("$root"/usr/lib/*-linux-gnu "$root"/lib/*-linux-gnu)
export PATH=$root/usr/sbin:$PATH:/usr/sbin LD_LIBRARY_PATH=$(IFS=:; echo "${libraries[*]}")
mount -t tmpfs none /run
mkdir /run/lldpd
for file in passwd group; do grep -v '^_lldpd:' /etc/$file >/run/$file; done
echo '_lldpd:x:990:990::/run/lldpd:/bin/false' >>/run/passwd
echo '_lldpd:x:990:' >>/run/group
for file in passwd group; do mount --bind /run/$file /etc/$file; done

declare -A neighbours=([n1]=3 [n2]=1 [n3]=0 [peer]=1 [leaf1]=2 [leaf2]=1)
cable() { ip -n $1 link add name $2 type veth peer name $4 netns $3; ip -n $1 link set $2 up; ip -n $3 link set $4 up; }
for name in "${!neighbours[@]}"; do
  ip netns add $name
  ip netns exec $name sh -c "echo $([[ $name = leaf* ]] && echo 1 || echo 0) >/proc/sys/net/ipv4/ip_forward"
done
cable n1 eth0 leaf1 swp1s0; cable n1 eth1 leaf2 swp1; cable n1 eth2 peer eth5; cable n2 eth0 leaf1 swp1s1
for name in "${!neighbours[@]}"; do ip netns exec $name lldpd -d -u /run/$name.socket -L /bin/false 2>/dev/null & done
for name in "${!neighbours[@]}"; do
  cli="lldpcli -u /run/$name.socket"
  until $cli configure system hostname $name 2>/dev/null; do sleep 0.05; done
  [ $name != leaf1 ] || $cli configure lldp portidsubtype ifname
  $cli configure lldp tx-interval 1
  $cli resume
done
for name in "${!neighbours[@]}"; do
  until [ "$(lldpctl -u /run/$name.socket -f keyvalue | grep -c 'chassis.name=')" = ${neighbours[$name]} ]; do sleep 0.05; done
  for format in json json0 keyvalue plain; do
    mkdir -p "$out/$format"
    lldpctl -u /run/$name.socket -f $format >"$out/$format/$name"
  done
done
lldpctl -u /run/none.socket -f json0 2>"$out/complaint" || true
