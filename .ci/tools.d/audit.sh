# ausearch reads audit logs beside Feint, and libaudit's parsers check exported rules. No daemon is installed.
debian libaudit1 libauparse0
unpack auditd
ln -sf "$TOOLS/auditd/sbin/ausearch" "$TOOLS/bin/ausearch"
