# A real switch for `feint apply`, run in a test's own network namespaces.
debian openvswitch-common iproute2 ethtool
unpack openvswitch-switch
ln -sf "$TOOLS"/openvswitch-switch/usr/bin/ovs-vsctl "$TOOLS"/openvswitch-switch/usr/lib/openvswitch-switch/ovs-vswitchd "$TOOLS/bin/"
