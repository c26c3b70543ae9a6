from edgesched_cli.main import main

main()
