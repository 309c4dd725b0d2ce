from pintools_compat._generate import files

for path, content in files().items():
    path.write_text(content, encoding="utf-8")
