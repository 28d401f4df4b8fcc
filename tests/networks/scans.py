"""Small nmap scans, written as nmap writes them."""


def host(address, *, name=None, ports=(), hops=(), state="up", reason="syn-ack", extra=""):
    names = f'<hostnames><hostname name="{name}" type="PTR"/></hostnames>' if name else ""
    opened = "".join(f'<port protocol="tcp" portid="{port}"><state state="open"/></port>' for port in ports)
    trace = "".join(f'<hop ttl="{ttl}" ipaddr="{hop}"/>' for ttl, hop in enumerate(hops, 1) if hop)
    return (
        f'<host><status state="{state}" reason="{reason}"/><address addr="{address}" addrtype="ipv4"/>'
        f"{names}<ports>{opened}{extra}</ports><trace>{trace}</trace></host>\n"
    )


def scan(*hosts):
    return (
        f'<?xml version="1.0"?>\n<!DOCTYPE nmaprun>\n<nmaprun scanner="nmap">\n{"".join(hosts)}</nmaprun>\n'
    )
