import io
import tarfile
import zipfile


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
