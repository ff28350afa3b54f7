"""Invented logs of messages in the style of well-known programs, each with its true templates.

A line of a log's text is a template, the commonest first. `{user}` and the like are its values.
The grouping was developed on `DEVELOPMENT`. `HELD_OUT` was first scored afterwards.
"""

import random
import re
import string
from collections.abc import Callable

import pandas as pd

DEVELOPMENT = {
    "sshd": """\
Received disconnect from {ip}: 11: Bye Bye [preauth]
Failed password for {user} from {ip} port {n} ssh2
pam_unix(sshd:auth): authentication failure; logname= uid=0 tty=ssh ruser= rhost={peer} user={user}
Failed password for invalid user {user} from {ip} port {n} ssh2
Invalid user {user} from {ip}
input_userauth_request: invalid user {user} [preauth]
pam_unix(sshd:auth): check pass; user unknown
pam_unix(sshd:auth): authentication failure; logname= uid=0 tty=ssh ruser= rhost={peer}
reverse mapping checking getaddrinfo for {fqdn} [{ip}] failed - POSSIBLE BREAK-IN ATTEMPT!
Connection closed by {ip} [preauth]
Disconnected from user {user} {ip} port {n}
Disconnected from {ip} port {n}
Accepted password for {user} from {ip} port {n} ssh2
Accepted publickey for {user} from {ip} port {n} ssh2
Failed none for invalid user {user} from {ip} port {n} ssh2
Did not receive identification string from {ip}""",
    "Linux": """\
connection from {ip} ({maybe_fqdn}) at {date}
session opened for user {user} by (uid={n})
session closed for user {user}
{user} : TTY=pts/{n} ; PWD={path} ; USER=root ; COMMAND={path}
({user}) CMD ({path})
ALERT exited abnormally with [{n}]
Out of Memory: Killed process {n} ({program}).
Authentication failed from {ip} ({host}): Permission denied
Authentication failed from {ip} ({host}): Software caused connection abort
{program} startup succeeded
{program} shutdown succeeded
DHCPACK on {ip} to {mac} ({host}) via eth0
DHCPREQUEST for {ip} from {mac} ({host}) via eth0
ANONYMOUS FTP LOGIN FROM {ip}, (anonymous)""",
    "Apache": """\
jk2_init() Found child {n} in scoreboard slot {n}
workerEnv.init() ok {path}
mod_jk child workerEnv in error state {n}
[client {ip}] File does not exist: {path}
[client {ip}] Directory index forbidden by rule: {path}
[client {ip}] user {user} not found: {path}
[client {ip}] script not found or unable to stat: {path}
jk2_init() Can't find child {n} in scoreboard
mod_jk child init {n} -{n}""",
    "Spark": """\
Running task {n}.0 in stage {n}.0 (TID {n})
Finished task {n}.0 in stage {n}.0 (TID {n}). {n} bytes result sent to driver
Got assigned task {n}
Found block rdd_{n}_{n} locally
Block broadcast_{n} stored as values in memory (estimated size {size}, free {size})
Block broadcast_{n}_piece0 stored as bytes in memory (estimated size {size}, free {size})
Reading broadcast variable {n} took {duration}
Added rdd_{n}_{n} in memory on {host}:{n} (size: {size}, free: {size})
Input split: hdfs://{host}:9000{path}:{n}+{n}
Changing view acls to: {users}
Changing modify acls to: {users}
Starting executor ID {n} on host {host}
Partition rdd_{n}_{n} not found, computing it""",
    "Zookeeper": """\
Interrupted while waiting for message on queue
Received connection request /{ip}:{n}
Connection broken for id {n}, my id = {n}, error =
Send worker leaving thread
Cannot open channel to {n} at election address {host}/{ip}:{n}
Closed socket connection for client /{ip}:{n} which had sessionid 0x{hex}
Closed socket connection for client /{ip}:{n} (no session established for client)
Expiring session 0x{hex}, timeout of {n}ms exceeded
Established session 0x{hex} with negotiated timeout {n} for client /{ip}:{n}
Have quorum of supporters: [{hosts}]; starting up
Notification: {n} (n.leader), 0x{hex} (n.zxid), LOOKING (n.state), {n} (n.sid)
Notification: {n} (n.leader), 0x{hex} (n.zxid), LEADING (n.state), {n} (n.sid)""",
    "BGL": """\
generating core.{n}
iar {hex} dear {hex}
{n} double-hummer alignment exceptions
{n} floating point alignment exceptions
CE sym {n}, at 0x{hex}, mask 0x{byte}
data TLB error interrupt
data storage interrupt
instruction cache parity error corrected
instruction address: 0x{hex}
data address: 0x{hex}
ciod: Error loading {path}: invalid or missing program image, No such file or directory
ciod: Error loading {path}: invalid or missing program image, Permission denied
program interrupt: illegal instruction......{n}
program interrupt: privileged instruction...{n}
program interrupt: trap instruction.........{n}
bad packet header: {bytes}""",
    "Windows": """\
Session: {n}_{n} initialized by client WindowsUpdateAgent.
Read out cached applicability for package: Package_for_KB{n}~{hex}~amd64~~6.1.{n}, State: {n}
Warning: Unrecognized packageExtended attribute.
Failed to get next element [HRESULT = 0x{hex} - CBS_E_MANIFEST_INVALID_ITEM]
Loaded Servicing Stack v6.1.{n} with Core: {windows_path}
An account was logged on. Account Name: {user} Workstation: {HOST} Logon Type: {n}
An account was logged off. Account Name: {user} Logon Type: {n}
The {service} service entered the running state.
The {service} service entered the stopped state.
Session: {n}_{n} initialized by client SPP.
SQM: Failed to start upload with file pattern: {windows_path}, flags: 0x{byte}""",
}

HELD_OUT = {
    "PostgreSQL": """\
connection received: host={peer} port={n}
connection authorized: user={user} database={thing} application_name={program}
disconnection: session time: 0:00:{n}.{n} user={user} database={thing} host={peer}
duration: {duration} statement: SELECT * FROM {thing} WHERE id = {n}
duration: {duration} statement: DELETE FROM {thing} WHERE id = {n}
checkpoint starting: time
checkpoint complete: wrote {n} buffers ({n}%); {n} WAL file(s) added
password authentication failed for user "{user}"
automatic vacuum of table "{thing}.public.{thing}": index scans: {n}
automatic analyze of table "{thing}.public.{thing}"
relation "{thing}" does not exist at character {n}
role "{user}" does not exist
process {n} still waiting for ShareLock on transaction {n} after {duration}""",
    "Postfix": """\
connect from {fqdn}[{ip}]
disconnect from {fqdn}[{ip}] ehlo={n} mail={n} quit={n} commands={n}
{HEX}: from=<{user}@{fqdn}>, size={n}, nrcpt={n} (queue active)
{HEX}: to=<{user}@{fqdn}>, relay={fqdn}[{ip}]:25, delay={n}, dsn=2.0.0, status=sent
{HEX}: removed
{HEX}: client={peer}[{ip}], sasl_method=PLAIN, sasl_username={user}
{HEX}: to=<{user}@{fqdn}>, relay={fqdn}[{ip}]:25, delay={n}, dsn=4.4.1, status=deferred
lost connection after AUTH from {host}[{ip}]
warning: hostname {fqdn} does not resolve to address {ip}
timeout after DATA from {host}[{ip}]""",
    "Kubernetes": """\
Successfully assigned {thing}/{pod} to {host}
Pulling image "{fqdn}/{program}:{n}.{n}"
Successfully pulled image "{fqdn}/{program}:{n}.{n}" in {duration}
Created container {program}
Started container {program}
Stopping container {program}
Readiness probe failed: Get "http://{ip}:{n}/healthz": context deadline exceeded
Liveness probe failed: Get "http://{ip}:{n}/healthz": context deadline exceeded
Back-off restarting failed container {program} in pod {pod}
Node {host} status is now: NodeReady
Node {host} status is now: NodeNotReady
Scaled up replica set {pod} to {n}
Scaled down replica set {pod} to {n}""",
    "Switches": """\
%LINK-3-UPDOWN: Interface GigabitEthernet{n}/{n}, changed state to up
%LINK-3-UPDOWN: Interface GigabitEthernet{n}/{n}, changed state to down
%SEC-6-IPACCESSLOGP: list {thing} denied tcp {ip}({n}) -> {ip}({n}), {n} packets
%SEC-6-IPACCESSLOGP: list {thing} permitted tcp {ip}({n}) -> {ip}({n}), {n} packets
%SYS-5-CONFIG_I: Configured from console by {user} on vty{n} ({ip})
%SEC_LOGIN-5-LOGIN_SUCCESS: Login Success [user: {user}] [Source: {ip}] at {date}
%SEC_LOGIN-4-LOGIN_FAILED: Login failed [user: {user}] [Source: {ip}] at {date}
%SW_MATM-4-MACFLAP_NOTIF: Host {mac} in vlan {n} is flapping between port Gi{n} and port Gi{n}
%CDP-4-DUPLEX_MISMATCH: duplex mismatch discovered on Gi{n} with {host} Gi{n}""",
    "A web shop": """\
level=info msg="request served" path={path} user={user} took={duration}
level=info msg="cache miss" key={thing}:{hex} took={duration}
User {user} added {n} items to basket {hex}
Order {n} placed by {person} for {n}.{n} EUR
{user} uploaded {thing}.csv to bucket {thing} in {duration}
level=warn msg="slow query" table={thing} took={duration}
Replicating {thing} from {host} to {host}
Notified {users} about order {n}
Payment for order {n} was declined: insufficient funds
Payment for order {n} was declined: card expired
Job {thing} finished on {host} after {duration}
Job {thing} failed on {host} after {duration}""",
}

_USERS = (
    "root admin alice bob test oracle guest git deploy maria ubuntu www-data fred jsmith pi user1 "
    "postgres ftp nagios chen support olga backup ahmed test2 kim j.doe irving sam mysql"
)
_HOSTS = "atlas hermes web-01 zeus db-primary vega node7 orion mail gateway luna cache-b titan nas"
_PROGRAMS = "httpd nginx redis cupsd python java sendmail crond worker envoy syslogd rpc.statd ntpd"
_THINGS = (
    "orders users billing inventory events audit reports sessions prices staging archive media"
)
_SERVICES = "Print Spooler,Windows Update,DNS Client,Netlogon,Task Scheduler,Remote Registry,Themes"
_PEOPLE = (
    "Ana Silva,Tom Berg,Li Wei,Mary Ann Cole,Omar Aziz,Eva Novak,Raj Patel,Kofi Mensah,Jo King"
)


def message_log(text: str, lines: int, seed: int) -> pd.DataFrame:
    """`time`, `message` and the true `template`. The k-th template has the weight 1/k."""
    draw, templates = random.Random(seed), text.splitlines()
    values = _values(draw)
    chosen = draw.choices(templates, [1 / (k + 1) for k in range(len(templates))], k=lines)
    messages = [re.sub(r"\{(\w+)\}", lambda it: values[it[1]](), each) for each in chosen]
    return pd.DataFrame({"time": range(lines), "message": messages, "template": chosen})


def _values(draw: random.Random) -> dict[str, Callable[[], str]]:
    def one_of(names: list[str]) -> Callable[[], str]:
        weights = [1 / (k + 1) for k in range(len(names))]
        return lambda: draw.choices(names, weights)[0]

    def some(value: Callable[[], str], between: str, most: int) -> str:
        return between.join(value() for _ in range(draw.randint(1, most)))

    def number() -> str:
        return str(int(10 ** draw.uniform(0, 5)))

    def digits(count: int) -> str:
        return f"{draw.getrandbits(4 * count):0{count}x}"

    def ip() -> str:
        return ".".join(str(draw.randrange(256)) for _ in range(4))

    def fqdn() -> str:
        return f"{host()}.{draw.choice(['example.com', 'dsl.example.net', 'example.nl'])}"

    user, host, program, thing = (one_of(it.split()) for it in (_USERS, _HOSTS, _PROGRAMS, _THINGS))
    return {
        "n": number,
        "ip": ip,
        "user": user,
        "host": host,
        "program": program,
        "thing": thing,
        "fqdn": fqdn,
        "service": one_of(_SERVICES.split(",")),
        "person": one_of(_PEOPLE.split(",")),
        "HOST": lambda: host().upper(),
        "peer": lambda: draw.choice([ip, ip, fqdn, host])(),
        "maybe_fqdn": lambda: draw.choice(["", fqdn()]),
        "users": lambda: some(user, draw.choice([",", ", "]), 4),
        "hosts": lambda: some(host, ", ", 5),
        "pod": lambda: (
            f"{program()}-{''.join(draw.choices(string.ascii_lowercase + '24579', k=5))}"
        ),
        "hex": lambda: digits(8),
        "HEX": lambda: digits(10).upper(),
        "byte": lambda: digits(2),
        "bytes": lambda: some(lambda: digits(2), " ", 8),
        "mac": lambda: ":".join(digits(2) for _ in range(6)),
        "path": lambda: f"/{some(thing, '/', 4)}{draw.choice(['', '.html', '.d/run'])}",
        "windows_path": lambda: f"C:\\{draw.choice(['Windows', 'Program Files'])}\\{thing()}.dll",
        "size": lambda: f"{number()}.0 {draw.choice(['B', 'KB', 'MB'])}",
        "duration": lambda: number() + draw.choice(["ms", " ms", " s", " seconds", " min"]),
        "date": lambda: pd.Timestamp(draw.randrange(10**9), unit="s").ctime(),
    }
