from lftool.cli.app import main

main()
