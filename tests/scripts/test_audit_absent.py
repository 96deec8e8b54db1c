from scripts import audit_absent


def test_a_name_that_only_a_run_shows_is_found(env, capsys):
    files = {"lib/__init__.py": "plain = 1", "lib/part.py": "from . import plain"}
    env.add("lib", "1.0", files=files)
    assert audit_absent.main([env.python]) == 0
    assert "2 modules, 2 names, 0 falsely absent" in capsys.readouterr().out
    env.add("sly", "1.0", files={"sly.py": "eval('glob' + 'als()')['hid' + 'den'] = 1"})
    assert audit_absent.main([env.python]) == 1
    assert capsys.readouterr().out.endswith("  sly.hidden\n")
