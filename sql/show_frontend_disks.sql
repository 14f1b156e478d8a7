-- How much metadata each FE has, before it moves to a smaller volume.
SHOW FRONTENDS DISKS
