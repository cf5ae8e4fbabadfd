"""The report and the live page, in a browser."""
import contextlib
import http.client
import json
import pathlib
import subprocess
import urllib.parse

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

import harness
from browser import Page

MARKUP = "</title></script><img src=x onerror=alert(1)><!--<script>&amp;"
VICTIM = harness.ROOT / "netns-lab/04-victim/lab.yaml"
THREE = {"name": MARKUP, "description": MARKUP, "topology": {"kind": "star", "hosts": 3}}
INKED_PIXELS = """
    const canvas = [...document.querySelectorAll(`[data-plot=${arguments[0]}] canvas`)][0];
    const bytes = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
    return bytes.filter((red, i) => i % 4 === 0 && Math.abs(red - bytes[i + 2]) > 80).length;"""


def report(directory, lab, *settings, **options):
    harness.run(lab, *settings, args=("-o", directory, "--explore"), **options)
    return Page((directory / "report.html").as_uri())


def time_axes(page):
    return page.script("""return [...document.querySelectorAll(".frame:not([hidden])")].map(frame =>
        [...frame.querySelectorAll(".dygraph-axis-label-x")].map(label => label.textContent))""")


def colour(page, port):
    value = page.find(f"[data-port={port}]").value_of_css_property("color")
    red, _, blue = map(float, value[value.index("(") + 1:-1].split(",")[:3])
    return "red" if red > blue + 60 else "blue" if blue > red + 60 else "grey"


def test_a_report_pictures_the_victim_and_zooms_as_one(tmp_path):
    with report(tmp_path, VICTIM) as page:
        assert page.texts(".topology .note") == ["root: right-p6"]
        assert page.texts(".topology .victim text:first-of-type") == ["h2", "h7"]
        assert [colour(page, port) for port in ("right-p6", "left-p3", "h7-p1")] == [
            "blue", "red", "grey"]
        assert "h2 to h7 is a victim" in page.texts("[data-kind=victim]")[0]
        assert "left-p3" in page.texts("[data-plot=pauses] .dygraph-axis-label-y")

        whole = time_axes(page)
        chart = page.find("[data-plot=queues] .frame")
        page.script("arguments[0].scrollIntoView({block: 'center'})", chart)
        ActionChains(page.driver).click_and_hold(chart).move_by_offset(150, 0).release().perform()
        zoomed = time_axes(page)
        assert len(zoomed) == 5 and all(axis == zoomed[0] != whole[0] for axis in zoomed)
        ActionChains(page.driver).move_to_element(chart).perform()
        assert all(text.endswith("KB") for text in page.texts("[data-plot=queues] .chip b"))
        page.find(".timeline .bar button").click()
        assert time_axes(page) == whole


def test_every_panel_draws_and_markup_stays_text(tmp_path):
    lab = {**THREE, "switch": {"buffer": {"size": "2MiB"}, "ecn": {"kmin": "300KB"}},
           "traffic": [{"name": MARKUP, "from": "h1..h2", "to": "h3", "size": "3MB"}]}
    with report(tmp_path, lab) as page:
        for plot in "queues", "ingress", "pauses", "signals", "rates", "allowed", "alpha":
            assert page.script(INKED_PIXELS, plot) > 100, plot
        assert page.texts("[data-plot=queues] .guide") == ["Kmin300 KB", "Kmax1.6 MB"]
        assert page.texts("h1") == [MARKUP] and page.driver.title == f"{MARKUP} - rocelab"
        assert MARKUP in page.texts("td") and MARKUP in page.texts("header p")
        assert not page.texts("img")


def test_runs_stand_side_by_side_with_what_differs(tmp_path):
    report(tmp_path / "<b>off", VICTIM, "traffic.0.duration=300us", "traffic.1.duration=300us")
    report(tmp_path / "on", tmp_path / "<b>off/lab.yaml", "switch.ecn=on")
    harness.rocelab("report", "<b>off", "on", cwd=tmp_path)
    with Page((tmp_path / "comparison.html").as_uri()) as page:
        assert page.texts(".labels h3") == ["<b>off", "on"]
        assert page.texts("tr.setting td") == ["switch.ecn", "off", "on"]
        assert len(page.texts(".topology")) == len(page.texts(".curve")) == 2
        left, right = (page.texts(f"[data-plot=queues]:nth-child({n}) .dygraph-axis-label")
                       for n in (1, 2))
        assert left == right != []


def test_a_thousand_hosts_become_a_map(tmp_path):
    traffic = "traffic=[{pattern: permutation, size: 16KB}, {from: h1..h32, to: h999, size: 64KB}]"
    with report(tmp_path, harness.EXAMPLES / "rail-1024.yaml", traffic) as page:
        assert len(page.texts(".topology .cell")) == 3 * 2 * 1024
        assert len(page.texts("[data-plot=rates] button.chip")) == 8
        assert "Uplink balance" in page.texts("h2")
    assert (tmp_path / "report.html").stat().st_size < 4e6


@pytest.mark.parametrize("lab, status", [
    (THREE, 0), (harness.ROOT / "netns-lab/08-deadlock/lab.yaml", None),
    ({"topology": {"kind": "fat-tree", "k": 4},
      "traffic": [{"collective": "all-reduce", "size": "64KiB"}]}, 0)],
    ids=["idle", "deadlock", "collective"])
def test_unusual_runs_draw_too(tmp_path, lab, status):
    with report(tmp_path, lab, status=status) as page:
        assert {"The fabric", "Findings", "Over time"} <= set(page.texts("h2"))
        assert "NaN" not in page.script("return document.querySelector('main').outerHTML")


class Watch:
    def __init__(self, process):
        self.process = process
        self.url = process.stdout.readline().strip()
        self.parts = urllib.parse.urlsplit(self.url)

    def send(self, body, path="/ask", method="POST", **headers):
        headers = {"Authorization": f"Bearer {self.parts.fragment}", **headers}
        with contextlib.closing(http.client.HTTPConnection(self.parts.netloc, timeout=60)) as link:
            link.request(method, path, body and json.dumps(body),
                         {name: value for name, value in headers.items() if value})
            response = link.getresponse()
            return response.status, response.read().decode()

    def samples(self):
        return json.loads(self.send({"request": "samples"})[1])["reply"]

    def peak(self, kind, column):
        return max((value or 0 for series in self.samples()["series"][kind]["list"]
                    for value in series["values"][column]), default=0)


@pytest.fixture
def watch(tmp_path):
    harness.rocelab("up", harness.write_lab(tmp_path, THREE))
    with subprocess.Popen([harness.BINARY, "watch"], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Watch(process)
        finally:
            process.terminate()
    assert process.returncode == 0


@pytest.mark.root
def test_controls_change_the_running_fabric(watch):
    def setting_becomes(name, value):
        page.until(lambda: watch.samples()["settings"][name] == value)

    with Page(watch.url, home=f"http://{watch.parts.netloc}/") as page:
        assert page.find("h1").text == MARKUP and not page.texts("img")
        assert watch.parts.fragment not in page.driver.current_url

        # Two senders of 2 MB leave 2 MB waiting, which is far below the usual XOFF threshold.
        page.find("#ecn").click()
        setting_becomes("ecn", False)
        page.find("#burst").click()
        page.until(lambda: watch.peak("queues", "peak_bytes") > 2e6)
        assert watch.samples()["dilation"] == 10000
        assert watch.peak("fabric", "marked_packets") == watch.peak("fabric", "pause_frames") == 0

        page.find("#alpha").send_keys(Keys.HOME)
        setting_becomes("alpha", 1 / 512)
        page.find("#burst").click()
        page.until(lambda: watch.peak("fabric", "pause_frames"))
        page.until(lambda: "h1-p1" in page.texts("[data-plot=pauses] .dygraph-axis-label-y"))

        page.until(lambda: not page.find("#kmin_bytes").is_enabled())
        page.find("#ecn").click()
        page.until(page.find("#kmin_bytes").is_enabled)
        page.find("#kmin_bytes").send_keys(Keys.HOME)
        setting_becomes("kmin_bytes", 5000)
        page.find("#burst").click()
        page.until(lambda: watch.peak("fabric", "marked_packets"))
        page.until(lambda: "Kmin5 KB" in page.texts("[data-plot=queues] .guide"))

        page.find("#dcqcn").click()
        setting_becomes("dcqcn", False)
        Select(page.find("#balancing")).select_by_value("spray")
        setting_becomes("balancing", 3)

        page.find("#pause").click()
        page.until(lambda: page.texts("#pause") == ["Resume"])
        stopped_ns = watch.samples()["now_ns"]
        page.find("#size").send_keys("<b>")
        page.find("#burst").click()
        assert "2MB<b>" in page.until(lambda: page.find("#message").text)
        assert watch.samples()["now_ns"] == stopped_ns
        page.find("#pause").click()
        page.until(lambda: watch.samples()["now_ns"] > stopped_ns)


@pytest.mark.root
def test_only_its_own_page_can_change_the_lab(watch):
    change = {"request": "set", "assignments": ["switch.ecn=off"]}
    for headers in [{"Authorization": None}, {"Authorization": "Bearer " + "0" * 32},
                    {"Origin": "http://site.example"}, {"Origin": "http://127.0.0.1:1"},
                    {"Origin": "null"}, {"Host": "127.0.0.1.site.example"}]:
        assert watch.send(change, **headers)[0] == 403, headers
    assert watch.send(change, method="GET")[0] == 404
    assert watch.send({"request": "status"})[0] == watch.send([1])[0] == 400
    assert watch.samples()["settings"]["ecn"]
    assert watch.send(change, Origin=f"http://{watch.parts.netloc}")[0] == 200
    assert not watch.samples()["settings"]["ecn"]

    status, page = watch.send(None, "/", "GET", Authorization=None)
    assert status == 200 and watch.parts.fragment not in page and "onerror" not in page
    process = pathlib.Path(f"/proc/{watch.process.pid}")
    assert watch.parts.fragment not in (process / "cmdline").read_text()
    listening = subprocess.check_output(["ss", "-Hltn", f"sport = {watch.parts.port}"], text=True)
    assert [line.split()[3] for line in listening.splitlines()] == [watch.parts.netloc]
    assert "cannot listen" in harness.rocelab("watch", "--port", watch.parts.port, status=1).stderr


def test_watch_needs_a_lab_and_a_real_port():
    assert "not a TCP port" in harness.rocelab("watch", "--port", "70000", status=2).stderr
    assert harness.rocelab("watch", status=None).returncode != 0
