import random

import pytest
from packaging.version import Version

from compat.knowledge.matrix import Matrix
from compat.machine.cards import find_gpu, printed_gpu
from compat.machine.declare import declare_machine
from compat.model.errors import CompatError
from compat.model.machine import ARCH, Gpu, Library, Machine

NAMES = {
    "sm_86": ["sm_86", "SM86", "8.6", "compute_86", "3090", "RTX A6000", "a10g", "rtx3060ti"],
    "sm_89": ["RTX 4090", "RTX4070 12GB", "NVIDIA RTX 6000 Ada Generation", "L40S", "4090D"],
    "sm_80": ["a100", "NVIDIA A100-SXM4-40GB", "Tesla A100", "GRID A100-40C", "8xA100 80G"],
    "sm_90": ["sm_90a", "NVIDIA H100 80GB HBM3", "nvidia-h100-80gb", "NVIDIA GH200 480GB"],
    "sm_120": ["12.0", "sm_120", "GeForce RTX 5070 Ti Laptop GPU", "RTX PRO 6000"],
    "sm_75": ["Tesla T4", "nvidia-tesla-t4", "Quadro RTX 6000", "TITAN RTX", "GTX1660 Super"],
    "sm_70": ["Tesla V100-SXM2-16GB", "V100S", "Titan V"],
    "sm_61": ["1080ti", "NVIDIA TITAN X (Pascal)", "GeForce GTX 1060 6GB", "GeForce MX150"],
    "sm_52": ["GeForce GTX TITAN X", "GTX 960", "Tesla M4"],
    "sm_50": ["GTX 960M", "GTX 750 Ti"],
    "sm_37": ["K80"],
    "sm_30": ["GeForce GTX 780M"],
    "sm_87": ["NVIDIA Jetson Orin Nano Developer Kit", "Orin (nvgpu)"],
    "sm_53": ["Jetson Nano"],
    "gfx90a": ["MI250X", "AMD Instinct MI 250X", "gfx90a:sramecc+:xnack-"],
    "gfx1100": ["gfx1100", "GFX1100", "7900XTX", "AMD Radeon RX 7900 XT", "Radeon PRO W7900"],
    "gfx1103": ["AMD Radeon(TM) 780M Graphics"],
    "gfx803": ["RX580"],
    "apple": ["apple", "Apple M4", "M2 Max"],
}


def declare(matrix, *gpus, on=None, **versions):
    return declare_machine(on or Machine(), gpus, versions, matrix)


@pytest.mark.parametrize(("arch", "name"), [(a, n) for a, names in NAMES.items() for n in names])
def test_names_as_people_write_them(arch, name, matrix):
    assert declare(matrix, name).gpus[0].arch == arch


def test_every_card_is_found_by_its_own_name(matrix):
    tables = matrix.cards.cards.values()
    cards = [(a, n) for t in tables for a in t if a not in ("read", "sources") for n in t[a]]
    assert all(ARCH.fullmatch(arch) for arch, _ in cards)
    lost = {name for arch, name in cards if printed_gpu(name, matrix).arch != arch}
    assert lost == {"GeForce GTX 860M", "GeForce GT 740M"}  # Sold with two chips.


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("RTX 4900", "did you mean GeForce RTX 4090 (sm_89)"),
        ("RTX 6000", "RTX 6000 Ada (sm_89)"),
        ("Titan X", "GeForce GTX TITAN X (sm_52)"),
        ("M4", "Tesla M4 (sm_52)"),
        ("MI260X", "did you mean Instinct MI250X"),
        ("RTX PRO 8000", "give its architecture"),
        ("GTX 580", "give its architecture"),
        ("Intel UHD 630", "not a card that compat knows"),
        ("", "not a card that compat knows"),
        ("sm_80,sm_90", "a --gpu of its own"),
        ("A100, gfx1100", "a --gpu of its own"),
        ("A100, H100", "a --gpu of its own"),
    ],
)
def test_no_guess_at_an_unknown_or_ambiguous_name(name, said, matrix):
    with pytest.raises(CompatError) as error:
        declare(matrix, name)
    assert said in str(error.value)


@pytest.mark.parametrize(
    ("name", "arch"),
    [("GeForce GTX 108...", "sm_61"), ("Tesla V100-SXM2...", "sm_70"), ("NVIDIA RTX 60...", None)],
)
def test_names_that_nvidia_smi_cut(name, arch, matrix):
    assert printed_gpu(name, matrix) == Gpu(arch, name)


def test_a_team_adds_a_card(tmp_path):
    (tmp_path / "matrix.toml").write_text("schema = 1")
    (tmp_path / "cards.toml").write_text('[cards.ours]\nsm_130 = ["NVIDIA Z900"]')
    assert [gpu.arch for gpu in declare(Matrix([tmp_path]), "z900", "T4").gpus] == [
        "sm_130",
        "sm_75",
    ]


def test_none(matrix):
    assert declare(matrix, "None").gpus == ()
    with pytest.raises(CompatError, match="contradicts"):
        declare(matrix, "none", "T4")


@pytest.mark.parametrize("stated", [{"driver": "12.2"}, {"cuda": "118"}, {"glibc": "new"}])
def test_a_version_of_something_else_is_refused(stated, matrix):
    with pytest.raises(CompatError, match="expected a version such as"):
        declare(matrix, **stated)


LAPTOP = Machine(
    (Gpu("sm_86"),),
    driver=Version("470.42.1"),
    cuda=Version("11.4"),
    cudnn=Version("8.2"),
    glibc=Version("2.31"),
    libraries=(Library("cudnn", Version("8.2"), "conda"), Library("cuda", Version("11.4"), "path")),
    wsl=True,
)


def test_another_card_is_another_machine(matrix):
    machine = declare(matrix, "sm_90", on=LAPTOP, driver="r535")
    kept = {"cudnn": Version("8.2"), "glibc": Version("2.31")}
    assert machine == Machine((Gpu("sm_90"),), Version("535"), **kept)
    assert machine.copies("cuda") is None


def test_the_same_card_keeps_what_was_detected(matrix):
    machine = declare(matrix, "RTX 3060", on=LAPTOP, cuda="12.1")
    assert str(machine.driver) == "470.42.01"
    assert machine.copies("cuda") == (Library("cuda", Version("12.1"), "system"),)


def test_the_same_card_keeps_its_override(matrix):
    card = Gpu("gfx1030", native_arch="gfx1031")
    assert declare(matrix, "RX 6700 XT", on=Machine((card,))).gpus == (card,)


def test_any_text_gives_a_well_formed_architecture_or_none(matrix):
    rng = random.Random(4)
    words = ["RTX", "sm_", "gfx", "8", ".", "0", "90", "a", " ", "-", "GB", "x", "\u0663", "..."]
    for _ in range(3000):
        card = find_gpu("".join(rng.choices(words, k=rng.randrange(7))), matrix)
        assert card is None or (ARCH.fullmatch(card.arch) and card.arch.isascii())


@pytest.mark.parametrize(
    "name", ["Intel Arc A770", "Intel(R) Arc(TM) B580 Graphics", "arc a750", "xpu"]
)
def test_intels_cards(name, matrix):
    assert declare_machine(Machine(), [name], {}, matrix).gpus[0].vendor == "intel"
