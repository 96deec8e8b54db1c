import os
import random
import shutil
import struct
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from packaging.version import Version

from compat.machine import processor
from compat.machine.detect import with_detected_machine
from compat.machine.host import Host
from compat.machine.libraries import cached_libraries
from compat.model.machine import Gpu, Library
from compat.model.release import Release
from compat.model.target import Target

scripted = pytest.mark.posix(reason="the stand-in tool is a shell script")
linked = pytest.mark.symlinks(reason="a library's name is a link to its file")
with_nvml = pytest.mark.linux(reason="it builds libnvidia-ml.so")
SAMPLES = Path(__file__).parent.parent / "inputs" / "pastes" / "samples"
CAT, SLEEP = shutil.which("cat"), shutil.which("sleep")
A100 = "535.104.05, GPU-aaaa-1, NVIDIA A100-SXM4-40GB, 8.0"
T4 = "535.104.05, GPU-bbbb-2, Tesla T4, 7.5"
NVML = """
#include <stdio.h>
#include <unistd.h>
int nvmlInitWithFlags(int flags) { %s }
int nvmlSystemGetDriverVersion(char *to, int n) { snprintf(to, n, "580.65.06"); return 0; }
int nvmlDeviceGetCount_v2(int *count) { *count = 2; return 0; }
int nvmlDeviceGetHandleByIndex_v2(int index, long *card) { *card = index + 1; return 0; }
int nvmlDeviceGetUUID(long card, char *to, int n) { snprintf(to, n, "GPU-%%ld", card); return 0; }
int nvmlDeviceGetName(long card, char *to, int n) { snprintf(to, n, "NVIDIA New"); return 0; }
int nvmlDeviceGetCudaComputeCapability(long card, int *a, int *b) { *a = 12; *b = card; return 0; }
"""


class Computer:
    """A stand-in root folder."""

    def __init__(self, root, matrix):
        self.root, self.matrix = root, matrix
        self.target = Target("env", platform="linux-x86_64")

    def write(self, path, content=""):
        file = self.root / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def tool(self, path, script):
        self.write(path, f"#!/bin/sh\n{script}\n").chmod(0o755)

    def smi(self, *rows, folder="/bin"):
        if os.name == "nt":
            self.write(f"{folder}/nvidia-smi.bat", "".join(f"@echo {row}\r\n" for row in rows))
        else:
            self.tool(f"{folder}/nvidia-smi", "\n".join(f"echo '{row}'" for row in rows))

    def library(self, folder, soname, real):
        file = self.write(f"{folder}/{real}")
        file.with_name(soname).symlink_to(real)

    def pci(self, vendor, kind="0x030000"):
        self.write(f"/sys/bus/pci/devices/{vendor}/class", f"{kind}\n")
        self.write(f"/sys/bus/pci/devices/{vendor}/vendor", f"{vendor}\n")

    def kfd(self, *targets):
        self.write("/dev/kfd")
        nodes = "/sys/class/kfd/kfd/topology/nodes"
        self.write(f"{nodes}/0/properties", "cpu_cores_count 16\nsimd_count 0\n")
        for node, target in enumerate(targets, 1):
            lines = ["simd_count 80", "vendor_id 4098", f"drm_render_minor {127 + node}"]
            lines += [f"unique_id {node}", f"gfx_target_version {target}" if target else ""]
            self.write(f"{nodes}/{node}/properties", "\n".join(lines))
            self.write(f"/dev/dri/renderD{127 + node}")

    def detect(self, system="linux", patience=30, **env):
        host = Host(str(self.root), {"PATH": "/bin", **env}, system, patience)
        return with_detected_machine(self.target, self.matrix, host)

    def archs(self, **env):
        return [gpu.arch for gpu in self.detect(**env).machine.gpus]


@pytest.fixture
def pc(tmp_path, matrix):
    return Computer(tmp_path, matrix)


def doubts(target):
    return " ".join(item.reason for item in target.not_checked)


def ld_cache(*entries):
    start = 48 + 24 * len(entries)
    table, strings = b"", b""
    for flags, path in entries:
        at = start + len(strings)
        table += struct.pack("<iIIIQ", flags, at + path.rindex("/") + 1, at, 0, 0)
        strings += path.encode() + b"\0"
    return b"glibc-ld.so.cache1.1" + struct.pack("<I24x", len(entries)) + table + strings


def test_no_gpu_starts_nothing(pc, monkeypatch):
    monkeypatch.delattr(subprocess, "Popen")
    pc.pci("0x8086")
    pc.pci("0x10de", kind="0x060400")  # A bridge of NVIDIA's.
    pc.write("/proc/cpuinfo", "processor\t: 0\nflags\t\t: fpu sse2 avx avx512f\nbugs\t:\n")
    target = pc.detect()
    assert (target.machine.gpus, target.not_checked) == ((), ())
    assert target.machine.cpu_flags == {"avx"}
    assert target.machine.copies("cuda") == ()
    assert "pynvml" not in sys.modules


@pytest.mark.parametrize("vendor", ["0x10de", "0x1002"])
def test_a_card_without_a_driver_is_not_no_gpu(vendor, pc):
    pc.pci(vendor)
    target = pc.detect()
    assert target.machine.gpus is None
    assert "on the PCI bus" in doubts(target)


def test_nvidia_smi(pc):
    pc.smi(A100, T4)
    machine = pc.detect().machine
    assert machine.gpus == (Gpu("sm_80", "NVIDIA A100-SXM4-40GB"), Gpu("sm_75", "Tesla T4"))
    assert str(machine.driver) == "535.104.05"


@scripted
def test_driver_470_has_no_compute_cap(pc):
    refuse = 'case "$1" in *compute_cap) echo Field is not a valid field to query.; exit 2;; esac'
    pc.tool("/bin/nvidia-smi", f"{refuse}\necho '470.103.01, GPU-1, Tesla K80'")
    assert pc.archs() == ["sm_37"]


@scripted
def test_nvidia_smi_that_prints_only_its_table(pc):
    pc.tool("/bin/nvidia-smi", f"{CAT} '{SAMPLES / 'nvidia_smi_old.txt'}'")
    assert pc.archs() == ["sm_75", None]
    assert pc.detect().machine.driver == Version("470.103.1")


@scripted
def test_tools_without_a_card(pc):
    pc.tool("/bin/nvidia-smi", "echo NVIDIA-SMI has failed because of the driver; exit 9")
    assert pc.archs() == []
    pc.pci("0x10de")
    assert pc.detect().machine.gpus is None


@scripted
def test_hung_nvidia_smi_is_asked_once(pc):
    pc.tool("/bin/nvidia-smi", f"echo >> '{pc.root}/calls'; {SLEEP} 600")
    target = pc.detect(patience=0.3)
    assert target.machine.gpus is None
    assert "no answer" in doubts(target)
    assert not pc.root.joinpath("calls").exists() or pc.root.joinpath("calls").read_text() == "\n"


def build_nvml(pc, start):
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    source = pc.write("/nvml.c", NVML % start)
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-o", pc.root / "libnvidia-ml.so.1", source], check=True
    )
    pc.write("/dev/nvidiactl")
    return {"LD_LIBRARY_PATH": str(pc.root)}


@with_nvml
def test_nvml_goes_first(pc):
    env = build_nvml(pc, "return 0;")
    pc.smi(T4)
    machine = pc.detect(**env).machine
    assert [gpu.arch for gpu in machine.gpus] == ["sm_121", "sm_122"]
    assert str(machine.driver) == "580.65.06"


@pytest.mark.parametrize(
    ("start", "patience", "said"), [("return 18;", 30, "mismatch"), ("pause();", 0.5, "no answer")]
)
@with_nvml
def test_the_kernel_is_asked_when_nvml_fails_or_hangs(start, patience, said, pc):
    env = build_nvml(pc, start)
    pc.write("/sys/module/nvidia/version", "550.54.15\n")
    information = "Model: \t\t NVIDIA H100 80GB HBM3\nIRQ:   \t\t 16\nGPU UUID: \t GPU-1\n"
    pc.write("/proc/driver/nvidia/gpus/0000:04:00.0/information", information)
    target = pc.detect(patience=patience, **env)
    assert (target.machine.gpus[0].arch, str(target.machine.driver)) == ("sm_90", "550.54.15")
    assert said in doubts(target)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("1", ["sm_75"]),
        ("1, 0", ["sm_75", "sm_80"]),
        ("", []),
        ("-1", []),
        ("0,7,1", ["sm_80"]),
        ("GPU-bb", ["sm_75"]),
        ("MIG-1234", ["sm_80", "sm_75"]),
    ],
)
def test_cuda_visible_devices(value, expected, pc):
    pc.smi(A100, T4)
    target = pc.detect(CUDA_VISIBLE_DEVICES=value, CUDA_DEVICE_ORDER="PCI_BUS_ID")
    assert [gpu.arch for gpu in target.machine.gpus] == expected
    assert bool(target.remarks) == (len(expected) < 2)


def test_numbers_of_unlike_cards_are_not_nvidia_smis(pc):
    pc.smi(A100, T4)
    target = pc.detect(CUDA_VISIBLE_DEVICES="1")
    assert [(gpu.arch, gpu.vendor) for gpu in target.machine.gpus] == [(None, "nvidia")]
    assert "CUDA_DEVICE_ORDER" in doubts(target)
    pc.smi(T4, T4)
    assert pc.archs(CUDA_VISIBLE_DEVICES="1") == ["sm_75"]


def test_wsl(pc):
    pc.write("/dev/dxg")
    pc.smi("576.52, GPU-1, NVIDIA GeForce RTX 5080, 12.0", folder="/usr/lib/wsl/lib")
    machine = pc.detect().machine
    assert (machine.wsl, machine.driver, machine.gpus[0].arch) == (
        True,
        Version("576.52"),
        "sm_120",
    )


def test_jetson(pc):
    pc.write("/proc/device-tree/model", "NVIDIA Jetson AGX Orin Developer Kit\0")
    assert pc.archs() == ["sm_87"]


@pytest.mark.parametrize(
    ("card", "library", "in_effect", "said"),
    [
        (A100, "580.65.06", Version("580.65.6"), ""),
        (A100, "535.104.05", None, ""),
        (A100, "520.61.05", None, "older than the driver"),
        ("535.104.05, GPU-1, NVIDIA GeForce RTX 3090, 8.6", "580.65.06", None, "GeForce"),
    ],
)
@linked
def test_forward_compatibility(card, library, in_effect, said, pc):
    pc.smi(card)
    pc.library("/usr/lib64", "libcuda.so.1", "libcuda.so.535.104.05")
    pc.library("/compat", "libcuda.so.1", f"libcuda.so.{library}")
    assert pc.detect().machine.compat_driver is None
    target = pc.detect(LD_LIBRARY_PATH="/compat")
    assert target.machine.compat_driver == in_effect
    assert said in doubts(target) and bool(said) == bool(target.not_checked)


@linked
def test_libraries_in_the_loaders_order(pc, env, matrix):
    from compat.installed.environment import inspect_environment

    python = inspect_environment(env.python, matrix).interpreter
    pc.target = replace(pc.target, interpreter=replace(python, prefix="/conda", kind="conda"))
    pc.target = pc.target.with_releases(Release("nvidia-cudnn-cu12", Version("9.1.0.70")))
    pc.library("/conda/lib", "libcudart.so.11.0", "libcudart.so.11.8.89")
    pc.library("/mine", "libcudnn.so.8", "libcudnn.so.8.9.7")
    pc.write("/opt/cuda-12.4/lib64/libcudart.so.12")
    pc.write("/lib32/libcudart.so.9.0")
    pc.write("/mine/libcudnn_ops.so.9")
    (pc.root / "mine/libcudart.so.13").symlink_to("gone")
    cached = ["/opt/cuda-12.4/lib64/libcudart.so.12", "/gone/libcudart.so.10.1"]
    entries = [*((0x303, path) for path in cached), (3, "/lib32/libcudart.so.9.0")]
    pc.write("/etc/ld.so.cache", ld_cache(*entries))
    machine = pc.detect(LD_LIBRARY_PATH=":/nowhere:/mine").machine
    assert machine.libraries == (
        Library("cudnn", Version("9.1.0.70"), "pip"),
        Library("cuda", Version("11.8.89"), "conda"),
        Library("cudnn", Version("8.9.7"), "path"),
        Library("cuda", Version("12.4"), "system"),
    )
    assert (machine.cuda, machine.cudnn) == (Version("11.8.89"), Version("8.9.7"))


@linked
def test_a_toolkit_off_the_loaders_path(pc):
    pc.smi(T4)
    pc.library("/usr/local/cuda/lib64", "libcudart.so.12", "libcudart.so.12.2.140")
    target = pc.detect()
    assert target.machine.cuda is None
    assert "/usr/local/cuda/lib64 is not on the loader's path" in doubts(target)


@pytest.mark.linux(reason="it runs ldconfig")
@pytest.mark.skipif(not os.path.exists("/sbin/ldconfig"), reason="needs glibc")
def test_ld_so_cache_agrees_with_ldconfig():
    listed = subprocess.run(["/sbin/ldconfig", "-p"], capture_output=True, text=True).stdout
    lines = [line for line in listed.splitlines() if line.startswith("\tlib")]
    expected = [line.split(" => ")[1] for line in lines if "64" in line.split("(")[1].split(")")[0]]
    assert list(cached_libraries(Path("/etc/ld.so.cache").read_bytes(), ("lib",))) == expected


@pytest.mark.posix(reason="its paths are arbitrary bytes, which Windows has no names for")
def test_a_damaged_ld_so_cache_gives_at_most_its_entries():
    rng = random.Random(2)
    for _ in range(500):
        data = bytearray(ld_cache((0x303, "/a/libcudart.so.12"), (0x303, "/b/libcudnn.so.9")))
        data[rng.randrange(len(data))] = rng.randrange(256)
        assert len(list(cached_libraries(bytes(data[: rng.randrange(200)]), ("libcud",)))) <= 2


@pytest.mark.parametrize(
    ("dll", "version"),
    [
        ("/CUDA/v11.2/bin/cudart64_110.dll", "11.2"),
        ("/CUDA/bin/cudart64_110.dll", "11"),
        ("/CUDA/bin/cudart64_101.dll", "10.1"),
        ("/CUDA/v12.4/bin/cudart64_12.dll", "12.4"),
    ],
)
def test_windows(dll, version, pc, monkeypatch):
    monkeypatch.setattr(processor, "_windows_feature", lambda number: number < 40)
    pc.write(dll)
    pc.write("/cudnn/cudnn64_8.dll")
    pc.write("/Windows/System32/amdhip64.dll")
    path = f"/cudnn;{os.path.dirname(dll)}"
    machine = pc.detect("win32", PATH=path, WINDIR="/Windows").machine
    assert (str(machine.cuda), str(machine.cudnn), machine.cpu_flags) == (version, "8", {"avx"})
    assert machine.gpus is None


@pytest.mark.parametrize(
    ("true", "platform", "expected"),
    [
        ("hw.optional.arm64", "macos-arm64", ((Gpu("apple"),), False, None)),
        ("hw.optional.arm64", "macos-x86_64", ((Gpu("apple"),), True, set())),
        ("hw.optional.avx1_0", "macos-x86_64", ((), False, {"avx"})),
    ],
)
def test_macos(true, platform, expected, pc, monkeypatch):
    monkeypatch.setattr(processor, "_sysctl", lambda name: name == true)
    pc.target = replace(pc.target, platform=platform)
    machine = pc.detect("darwin").machine
    assert (machine.gpus, machine.rosetta, machine.cpu_flags) == expected


def test_kfd(pc):
    pc.kfd(90010, 100306, *[110000] * 8, 90402)
    pc.write("/opt/rocm/.info/version", "6.2.0-66\n")
    machine = pc.detect().machine
    assert machine.gpus[:2] == (Gpu("gfx90a"), Gpu("gfx1036", integrated=True))
    assert (machine.gpus[-1].arch, machine.rocm) == ("gfx942", Version("6.2.0"))


def test_a_container_has_only_the_cards_that_it_was_given(pc):
    pc.kfd(90010, 110000)
    (pc.root / "dev/dri/renderD128").unlink()
    assert pc.archs() == ["gfx1100"]


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        ({"HSA_OVERRIDE_GFX_VERSION": "10.3.0"}, ["gfx1030", "gfx1030"]),
        ({"HSA_OVERRIDE_GFX_VERSION_2": "9.0.10"}, ["gfx1031", "gfx90a"]),
        ({"HSA_OVERRIDE_GFX_VERSION": "gfx1030"}, ["gfx1031", "gfx1102"]),
        ({"ROCR_VISIBLE_DEVICES": "1", "HIP_VISIBLE_DEVICES": "0"}, ["gfx1102"]),
        ({"ROCR_VISIBLE_DEVICES": "GPU-0000000000000002"}, ["gfx1102"]),
        ({"CUDA_VISIBLE_DEVICES": "0"}, ["gfx1031"]),
        ({"CUDA_VISIBLE_DEVICES": "0", "HIP_VISIBLE_DEVICES": "1"}, ["gfx1102"]),
    ],
)
def test_amd_variables(env, expected, pc):
    pc.kfd(100301, 110002)
    assert pc.archs(**env) == expected


@scripted
def test_rocminfo_where_the_kernel_names_no_target(pc):
    pc.kfd(None, None)
    assert pc.detect().machine.gpus is None
    pc.tool("/opt/rocm/bin/rocminfo", f"{CAT} '{SAMPLES / 'rocminfo_rocm_smi.txt'}'")
    first, second = pc.detect(HSA_OVERRIDE_GFX_VERSION_1="10.3.0").machine.gpus
    assert str(first) == "AMD Radeon RX 6700 XT (gfx1031 as gfx1030)"
    assert (second.arch, second.integrated) == ("gfx1036", True)


def test_rocm_release_elsewhere(pc):
    pc.write("/opt/rocm/core/.info/version", "10.0.0")
    pc.write("/apps/rocm-5.7.1/bin/hipcc")
    assert pc.detect().machine.rocm == Version("10.0.0")
    assert pc.detect(ROCM_PATH="/apps/rocm-5.7.1").machine.rocm == Version("5.7.1")


def test_intels_graphics_count_beside_a_build_for_them(pc):
    pc.pci("0x8086")
    pc.target = pc.target.with_releases(Release("torch", Version("2.9.0+xpu")))
    assert pc.archs() == ["intel"]


@pytest.mark.parametrize(
    ("card", "in_container", "in_effect", "is_doubted"),
    [
        (A100, True, Version("580.65.06"), True),
        (A100, False, None, True),
        (A100.replace("A100-SXM4-40GB", "RTX A6000"), True, None, True),
        (A100.replace("A100-SXM4-40GB", "GeForce RTX 3090"), True, None, False),
    ],
)
def test_the_forward_compatibility_folder_of_an_image(
    pc, card, in_container, in_effect, is_doubted
):
    pc.smi(card)
    pc.write("/usr/local/cuda/compat/libcuda.so.580.65.06")
    pc.write("/.dockerenv" if in_container else "/other")
    target = pc.detect()
    assert target.machine.compat_driver == in_effect
    assert ("/usr/local/cuda/compat" in doubts(target)) == is_doubted
