import subprocess
import sys

import pytest

from lftool import registry
from lftool.io.formats import IMAGE


def test_npe2_accepts_the_manifest_and_imports_its_commands(viewer):
    from npe2.cli import app
    from typer.testing import CliRunner

    result = CliRunner().invoke(app, ["validate", "lftool", "--imports"])
    assert result.exit_code == 0, result.output


def test_every_array_format_is_claimed_and_photographs_are_not(viewer):
    import npe2

    def claimed(name):
        return "lftool" in [
            reader.plugin_name for reader in npe2.PluginManager.instance().iter_compatible_readers(name)
        ]

    ours = [each for each in registry.formats() if each.module.startswith("lftool.") and each.reads and each != IMAGE]
    assert all(claimed(f"scene{ending}") for each in ours for ending in each.endings)
    assert claimed("bikes_eslf.png") and claimed("buddha_qs7x5a0.5625.jpg")
    assert not claimed("holiday.png") and not claimed("holiday.jpg")


def test_the_restoring_widgets_are_in_the_filter_menu(viewer):
    from qtpy.QtWidgets import QApplication, QMenu

    menus = [menu for menu in QApplication.allWidgets() if isinstance(menu, QMenu) and menu.title() == "Filter"]
    entries = " ".join(action.text() for menu in menus for action in menu.actions())
    assert "Denoise" in entries and "Super-resolve" in entries


def test_the_widgets_import_without_torch(viewer):
    code = "import sys, lftool_napari.widgets.tools, lftool_napari.contributions; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_view_opens_its_files_with_the_tools(user, cli, folder, monkeypatch):
    monkeypatch.setattr("napari.Viewer", lambda **settings: user.viewer)
    monkeypatch.setattr("napari.run", lambda: user.widget("All tools"))
    assert cli("view", folder, folder, "--views", "3x3").exit_code == 0
    assert [layer.data.shape for layer in user.viewer.layers] == [(3, 3, 40, 48, 3)] * 2
    user.wait(user.widgets[0].explore.isVisible, seconds=10)  # The tab turns on a queued signal, after the work.


def test_view_names_a_missing_file(cli, tmp_path):
    result = cli("view", tmp_path / "gone.h5")
    assert result.exit_code == 1 and "no such file" in result.output


def test_view_names_the_missing_extra(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "napari", None)
    result = cli("view")
    assert result.exit_code == 1 and "lftool[napari]" in result.output


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_view_names_a_missing_display(viewer, cli, monkeypatch):
    for name in "DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM":
        monkeypatch.delenv(name, raising=False)
    result = cli("view")
    assert result.exit_code == 1 and "no display" in result.output
