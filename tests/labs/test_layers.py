"""The folders of userspace/ depend on each other one way only."""
import re
import subprocess

from harness import ROOT

# Each may include only those before it.
LAYERS = "base lab model linux report agent tools cli package".split()
USERSPACE = ROOT / "userspace"
POSIX_HEADERS = """arpa/inet ctype dirent fcntl fnmatch ftw glob iconv libgen math search signal
                   stdio stdlib string strings sys/mman sys/stat time unistd wchar""".split()
# What C libraries commonly add to POSIX, and which asks nothing of Linux in particular.
EXTENSIONS = """asprintf bcmp madvise memmem memrchr mkostemp qsort_r reallocarray strcasestr
                strchrnul strsep tdestroy vasprintf""".split()


def includes(directory):
    """Each source file below a directory, with each of its quoted includes."""
    for path in sorted(directory.rglob("*.[ch]")):
        for name in re.findall(r'^\s*#\s*include\s*"([^"]+)"', path.read_text(), re.M):
            yield path, name


def test_every_folder_has_its_place():
    assert sorted(path.name for path in USERSPACE.iterdir() if path.is_dir()) == sorted(LAYERS)


def test_folders_include_only_those_before_them():
    wrong = []
    for place, folder in enumerate(LAYERS):
        for path, name in includes(USERSPACE / folder):
            # Only the offline engine compiles the data plane's source.
            of_data_plane = path.match("model/engine/*") and (ROOT / "bpf" / name).exists()
            if ".." in name or not (name.split("/")[0] in LAYERS[:place + 1] or of_data_plane):
                wrong.append(f"{path.relative_to(ROOT)} includes {name}")
    assert not wrong


def symbols(source, which):
    built = ROOT / "build/release" / source.relative_to(ROOT).with_suffix(".o")
    return set(subprocess.check_output(["nm", "-gj", which, built], text=True).split())


def portable_names():
    """What the C library declares when it is asked for POSIX alone."""
    source = "".join(f"#include <{name}.h>\n" for name in POSIX_HEADERS)
    declared = subprocess.check_output(["clang", "-E", "-std=c11", "-D_XOPEN_SOURCE=700", "-"],
                                       input=source, text=True)
    return set(re.findall(r"\w+", re.sub("#.*", "", declared))) | set(EXTENSIONS)


def test_the_model_makes_no_linux_only_call():
    definer = {name: source for folder in ("base", "lab", "model")
               for source in (USERSPACE / folder).rglob("*.c")
               for name in symbols(source, "--defined-only")}
    reached, outside = list((USERSPACE / "model").rglob("*.c")), {}
    for source in reached:
        assert not re.search(r'"/(proc|sys)/', source.read_text()), source
        for name in symbols(source, "--undefined-only"):
            if name not in definer:
                outside[name] = source.name
            elif definer[name] not in reached:
                reached.append(definer[name])
    portable = portable_names()
    assert "calloc" in outside and "ppoll" not in portable
    # Names with an underscore in front are the compiler's and the C library's own.
    assert not {name: user for name, user in outside.items()
                if name not in portable and not re.match("_|json_|yaml_|protobuf_c_|gz", name)}


def test_the_data_plane_includes_nothing_of_userspace():
    found = [*includes(ROOT / "bpf"), *includes(ROOT / "include")]
    assert found
    assert not [name for _, name in found if ".." in name or not (ROOT / "bpf" / name).exists()]


def test_the_responder_cannot_read_its_sender():
    """Neither the sending end's table nor its messages are within its reach."""
    source = "".join((ROOT / f"bpf/nic/transport/{name}.h").read_text()
                     for name in ("answer", "placed", "responder"))
    assert not re.search(r"\b(qp_at|message_at|report_message)\(|requester\.h|arbiter\.h", source)


def test_the_architecture_page_names_what_exists():
    page = (ROOT / "docs/architecture.md").read_text()
    named = re.findall(r"`((?:bpf|userspace|include|tests)/[^`]*)`(?: `(\w+)\(\)`)?", page)
    assert len(named) > 30
    assert not [(path, function) for path, function in named if not (ROOT / path).exists()
                or function and f"{function}(" not in (ROOT / path).read_text()]


def test_the_manual_gives_the_same_order():
    page = (ROOT / "docs/architecture.md").read_text()
    assert re.findall(r"^\| `userspace/(\w+)/` \|", page, re.M) == LAYERS
