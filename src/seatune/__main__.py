from seatune.platform.cli import main

main()
