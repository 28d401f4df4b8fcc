# The second opinion on every capture, and on sFlow and IPFIX.
debian tshark
