import io
import tarfile
import zipfile

# One small log: its rows, and the same as CSV and as XES.
ROWS = [["0", 1, "a"], ["0", 2, "b"]]
CSV = b"case,time,event\n0,1,a\n0,2,b\n"
XES = """<?xml version="1.0"?>{}<log xmlns="http://www.xes-standard.org/">
<global scope="event"><string key="concept:name" value="none"/></global>
<trace><event><string key="concept:name" value="a"><string key="concept:name" value="x"/></string>
<int key="time:timestamp" value="1"/></event>
<event><string key="concept:name" value="b"/><int key="time:timestamp" value="2"/></event>
<string key="region" value="north"/></trace></log>"""


def zipped(content):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("log.csv", content)
    return packed.getvalue()


def tarred(content):
    """With a folder, a link and a readme beside the table, as archives have them."""
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        for name, kind in (("export", tarfile.DIRTYPE), ("export/link.csv", tarfile.SYMTYPE)):
            member = tarfile.TarInfo(name)
            member.type, member.linkname = kind, "log.csv"
            archive.addfile(member)
        for name in ("./export/README.txt", "./export/log.csv"):
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()
