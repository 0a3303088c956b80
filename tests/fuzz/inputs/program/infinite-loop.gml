{ /self [ self self apply ] } /f f f apply
